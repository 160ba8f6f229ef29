/* Keeps a BPF program for kprobes loaded while it runs a shell command. */
#include <linux/bpf.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int count, char **arguments)
{
	static const struct bpf_insn code[] = {{.code = BPF_ALU64 | BPF_MOV | BPF_K},
					       {.code = BPF_JMP | BPF_EXIT}};
	union bpf_attr about;

	memset(&about, 0, sizeof(about));
	about.prog_type = BPF_PROG_TYPE_KPROBE;
	about.insns = (uintptr_t)code;
	about.insn_cnt = sizeof(code) / sizeof(code[0]);
	about.license = (uintptr_t) "";
	return count != 2 || syscall(SYS_bpf, BPF_PROG_LOAD, &about, sizeof(about)) < 0 ||
	       system(arguments[1]) != 0;
}

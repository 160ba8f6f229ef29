/*
 * Loads a BPF program of each given name in turn, spends time in it and unloads it, so that the
 * next may take its address. Meanwhile the thread has the same name. One named `lasting` never
 * ends.
 */
#include <linux/bpf.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static int load(const char *name)
{
	static const struct bpf_insn code[] = {
		{.code = BPF_ALU64 | BPF_MOV | BPF_K, .imm = 0},
		{.code = BPF_ALU64 | BPF_ADD | BPF_K, .imm = 1},
		{.code = BPF_JMP | BPF_JLT | BPF_K, .off = -2, .imm = 1000},
		{.code = BPF_JMP | BPF_EXIT},
	};
	union bpf_attr about;

	memset(&about, 0, sizeof(about));
	about.prog_type = BPF_PROG_TYPE_SOCKET_FILTER;
	about.insns = (uintptr_t)code;
	about.insn_cnt = sizeof(code) / sizeof(code[0]);
	about.license = (uintptr_t) "";
	snprintf(about.prog_name, sizeof(about.prog_name), "%s", name);
	return (int)syscall(SYS_bpf, BPF_PROG_LOAD, &about, sizeof(about));
}

static void run(int program)
{
	static char packet[64];
	union bpf_attr about;

	memset(&about, 0, sizeof(about));
	about.test.prog_fd = (uint32_t)program;
	about.test.data_in = (uintptr_t)packet;
	about.test.data_size_in = sizeof(packet);
	about.test.repeat = 500;
	syscall(SYS_bpf, BPF_PROG_TEST_RUN, &about, sizeof(about));
}

int main(int count, char **names)
{
	/* Before Linux 5.11, programs count as locked memory. */
	setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){RLIM_INFINITY, RLIM_INFINITY});
	for (int i = 1; i < count; i++) {
		int program = load(names[i]), turns = 0;

		if (program < 0) {
			perror("bpf");
			return 1;
		}
		prctl(PR_SET_NAME, names[i]);
		for (clock_t end = clock() + CLOCKS_PER_SEC / 10;
		     turns < 50 || clock() < end || strcmp(names[i], "lasting") == 0; turns++)
			run(program);
		close(program);
		usleep(100000);
	}
	return 0;
}

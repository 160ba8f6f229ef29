/*
 * without NAME,... COMMAND: runs the command on what seems an older kernel. No path that ends in
 * one of the names exists, and with the name "entropy" getrandom never has any.
 */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

static bool is_listed(const char *names, const char *name)
{
	size_t length = strlen(name);

	for (const char *at = names; length && (at = strstr(at, name)); at++) {
		if ((at == names || at[-1] == ',') && (!at[length] || at[length] == ','))
			return true;
	}
	return false;
}

static bool names_hidden_file(const char *names, const struct seccomp_notif *call)
{
	char path[256] = "";
	struct iovec here = {path, sizeof(path) - 1},
		     there = {(void *)call->data.args[1],
			      sizeof(path) - 1}; /* NOLINT: its address */

	process_vm_readv((pid_t)call->pid, &here, 1, &there, 1, 0);
	return is_listed(names, basename(path));
}

static void answer(int listener, const char *names)
{
	struct seccomp_notif call = {0};

	if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call) != 0)
		return;
	struct seccomp_notif_resp reply = {.id = call.id};

	if (call.data.nr != SYS_getrandom)
		reply.error = names_hidden_file(names, &call) ? -ENOENT : 0;
	else if (is_listed(names, "entropy"))
		reply.error = -EAGAIN;
	if (reply.error == -EAGAIN && !(call.data.args[2] & GRND_NONBLOCK))
		return;
	reply.flags = reply.error ? 0 : SECCOMP_USER_NOTIF_FLAG_CONTINUE;
	ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &reply);
}

int main(int argc, char **argv)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_openat, 3, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_newfstatat, 2, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_getrandom, 1, 0),
		BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
		BPF_STMT(BPF_RET, SECCOMP_RET_USER_NOTIF),
	};
	struct sock_fprog program = {sizeof(filter) / sizeof(*filter), filter};
	int listener = (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
				    SECCOMP_FILTER_FLAG_NEW_LISTENER, &program);

	if (argc < 3 || listener < 0)
		return 125;
	if (fork() == 0) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		for (;;)
			answer(listener, argv[1]);
	}
	execvp(argv[2], argv + 2);
	return 127;
}

/*
 * other_pmus COMMAND...: answers the command's perf_event_open as a processor would that no guest
 * has, by the rules of the kernel's drivers. Software events stand in for its counters.
 *
 *   type 40  the PMU of CPU 0; it alone has branches, and takes raw events of type 4, as on x86
 *   type 41  the PMU of CPU 1; it alone has instructions
 *   type 42  an uncore PMU, which counts nanoseconds
 *
 * Instructions are page faults, and all else is the task's time. Like Apple's, the cores' PMUs
 * insist on exclude_guest.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/perf_event.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
	FIRST_CORE_PMU = 40,
	UNCORE_PMU = 42,
	ANY = -1
};

static int command_fd;

/* The only CPU that can count it. */
static int home_of(const struct perf_event_attr *attr)
{
	if (attr->type == PERF_TYPE_RAW)
		return 0;
	if (attr->type != PERF_TYPE_HARDWARE)
		return (int)attr->type - FIRST_CORE_PMU;
	if (attr->config == PERF_COUNT_HW_BRANCH_INSTRUCTIONS)
		return 0;
	return attr->config == PERF_COUNT_HW_INSTRUCTIONS ? 1 : ANY;
}

/* These two give 0 or an errno. */
static int as_core_event(struct perf_event_attr *attr, int pid, int *cpu)
{
	int home = home_of(attr);

	if (*cpu == ANY)
		*cpu = home == ANY ? 0 : home;
	if (home != ANY && home != *cpu)
		return ENOENT;
	if (!attr->exclude_guest)
		return EOPNOTSUPP;
	if (attr->type == PERF_TYPE_HARDWARE && attr->config == PERF_COUNT_HW_INSTRUCTIONS)
		attr->config = PERF_COUNT_SW_PAGE_FAULTS;
	else
		attr->config = pid == ANY ? PERF_COUNT_SW_CPU_CLOCK : PERF_COUNT_SW_TASK_CLOCK;
	return 0;
}

static int as_uncore_event(struct perf_event_attr *attr, int pid)
{
	attr->config = PERF_COUNT_SW_CPU_CLOCK;
	return pid != ANY || attr->sample_period || attr->exclude_kernel || attr->exclude_guest
		       ? EINVAL
		       : 0;
}

static int open_instead(const struct seccomp_notif *call, struct perf_event_attr *attr)
{
	int pid = (int)call->data.args[1] ?: (int)call->pid, cpu = (int)call->data.args[2];
	int leader = (int)call->data.args[3];

	errno = attr->type == UNCORE_PMU ? as_uncore_event(attr, pid)
					 : as_core_event(attr, pid, &cpu);
	if (errno)
		return -1;
	attr->type = PERF_TYPE_SOFTWARE;
	if (leader != ANY)
		leader = (int)syscall(SYS_pidfd_getfd, command_fd, leader, 0);
	int fd = (int)syscall(SYS_perf_event_open, attr, pid, cpu, leader, 0);

	if (leader != ANY)
		close(leader);
	return fd;
}

static void answer(int listener, const struct seccomp_notif *call)
{
	struct seccomp_notif_resp response = {.id = call->id};
	struct perf_event_attr attr = {0};
	int fd = -1;

	process_vm_readv((pid_t)call->pid, &(struct iovec){&attr, sizeof(attr)}, 1,
			 &(struct iovec){(void *)(uintptr_t)call->data.args[0], sizeof(attr)}, 1,
			 0);
	if (attr.type == PERF_TYPE_SOFTWARE || attr.type == PERF_TYPE_TRACEPOINT)
		response.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
	else if ((fd = open_instead(call, &attr)) < 0)
		response.error = -errno;
	else
		response.val = ioctl(listener, SECCOMP_IOCTL_NOTIF_ADDFD,
				     &(struct seccomp_notif_addfd){.id = call->id,
								   .srcfd = (uint32_t)fd,
								   .newfd_flags = O_CLOEXEC});
	if (fd >= 0)
		close(fd);
	ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &response);
}

static int serve(int news)
{
	int listener;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (read(news, &listener, sizeof(listener)) != sizeof(listener))
		return 1;
	listener = (int)syscall(SYS_pidfd_getfd, command_fd, listener, 0);
	while (listener >= 0) {
		struct seccomp_notif call = {0};

		if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call) == 0)
			answer(listener, &call);
	}
	return 1;
}

int main(int argc, char **argv)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
	int news[2];

	command_fd = (int)syscall(SYS_pidfd_open, getpid(), 0);
	if (argc < 2 || pipe2(news, O_CLOEXEC) != 0)
		return 2;
	if (fork() == 0)
		return serve(news[0]);
	/* The copy outlives exec, so the server may fetch it at leisure. */
	int listener = dup((int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
					SECCOMP_FILTER_FLAG_NEW_LISTENER,
					&(struct sock_fprog){4, filter}));

	if (listener >= 0 && write(news[1], &listener, sizeof(listener)) == sizeof(listener))
		execv(argv[1], argv + 1);
	return 1;
}

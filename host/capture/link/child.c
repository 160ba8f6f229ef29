#include "host/capture/link/child.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>

#include "common/util.h"

enum {
	PIPE_SIZE = 1 << 20,
	SHELL_SIGNAL_STATUS = 128
};

#define PATIENCE (10 * SECOND)
#define LONGEST_PAUSE (20 * MILLISECOND)

static int spawn_ignoring_interrupts(pid_t *pid, char *const *argv,
				     const posix_spawn_file_actions_t *actions)
{
	struct sigaction ours;
	posix_spawnattr_t attributes;
	sigset_t defaults;

	sigemptyset(&defaults);
	sigaddset(&defaults, SIGPIPE);
	sigaddset(&defaults, SIGXFSZ);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigdefault(&attributes, &defaults);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);
	sigaction(SIGINT, &(struct sigaction){.sa_handler = SIG_IGN}, &ours);
	int failure = posix_spawnp(pid, argv[0], actions, &attributes, argv, environ);

	sigaction(SIGINT, &ours, NULL);
	posix_spawnattr_destroy(&attributes);
	return failure;
}

bool child_start(struct child *child, char *const *argv, int command_stdout, struct error *error)
{
	int to[2] = {-1, -1}, from[2] = {-1, -1};
	bool have_pipes = pipe2(to, O_CLOEXEC) == 0 && pipe2(from, O_CLOEXEC) == 0;
	AUTO_CLOSE int to_fd = to[1], from_fd = from[0], its_stdin = to[0], its_stdout = from[1];
	/* Above the numbers that they are given, which the pipes may hold for now. */
	AUTO_CLOSE int input = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, COMMAND_STDOUT_FD + 1);
	AUTO_CLOSE int output = fcntl(command_stdout, F_DUPFD_CLOEXEC, COMMAND_STDOUT_FD + 1);
	posix_spawn_file_actions_t actions;

	if (!have_pipes)
		return fail_errno(error, "cannot make a pipe for %s", argv[0]);
	/* Fewer wake-ups for the agent. A refusal leaves the usual size. */
	fcntl(from_fd, F_SETPIPE_SZ, PIPE_SIZE);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, its_stdin, STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&actions, its_stdout, STDOUT_FILENO);
	if (command_stdout >= 0) {
		posix_spawn_file_actions_adddup2(&actions, input, COMMAND_STDIN_FD);
		posix_spawn_file_actions_adddup2(&actions, output, COMMAND_STDOUT_FD);
	}
	int failure = spawn_ignoring_interrupts(&child->pid, argv, &actions);

	posix_spawn_file_actions_destroy(&actions);
	if (failure) {
		child->pid = 0;
		errno = failure;
		return fail_errno(error, "cannot run %s", argv[0]);
	}
	child->to_fd = take_fd(&to_fd);
	child->from_fd = take_fd(&from_fd);
	return true;
}

static bool ends_soon(pid_t pid, int *status)
{
	uint64_t deadline = clock_now() + PATIENCE, pause = 100 * MICROSECOND;

	while (waitpid(pid, status, WNOHANG) == 0) {
		if (clock_now() > deadline)
			return false;
		nanosleep(&(struct timespec){.tv_nsec = (long)pause}, NULL);
		pause = MIN(pause + pause / 2, LONGEST_PAUSE);
	}
	return true;
}

int child_reap(struct child *child)
{
	int status = 0;

	if (!child->pid)
		return 0;
	/* Never SIGKILL: an agent must get to put its target back. */
	if (!ends_soon(child->pid, &status))
		kill(child->pid, SIGTERM);
	child->pid = 0;
	return WIFSIGNALED(status) ? SHELL_SIGNAL_STATUS + WTERMSIG(status) : WEXITSTATUS(status);
}

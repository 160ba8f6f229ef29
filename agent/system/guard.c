#include "agent/system/guard.h"

#include <signal.h>
#include <sys/wait.h>

#include "agent/system/files.h"

enum {
	PROGRAM_FD = 3
};

static struct {
	int pid;
	int lifeline; /* closes when the agent dies */
} guard = {.lifeline = -1};

static char *const restore[] = {"tracewire-agent", "--restore", NULL};

static _Noreturn void stand_guard(int lifeline)
{
	char nothing;

	setsid();
	(void)signal(SIGTERM, SIG_IGN);
	dup2(lifeline, STDIN_FILENO);
	close_all_except(STDOUT_FILENO, -1, -1);
	/* Through a descriptor, since an agent that came over ssh has no file. */
	int program = open("/proc/self/exe", O_RDONLY);

	dup2(program, PROGRAM_FD);
	if (program != PROGRAM_FD)
		close(program);
	/* As a shell it is spared by `killall tracewire-agent`, which also goes by the program. */
	execl("/bin/sh", "sh", "-c", "read -r _; exec /proc/self/fd/3 --restore", NULL);
	while (read(STDIN_FILENO, &nothing, 1) > 0)
		continue;
	fexecve(PROGRAM_FD, restore, environ);
	_exit(EXIT_FAILURE);
}

void guard_post(void)
{
	int ends[2];

	if (guard.pid > 0 || pipe2(ends, O_CLOEXEC) != 0)
		return;
	guard.pid = fork();
	if (guard.pid == 0)
		stand_guard(ends[0]);
	close(ends[0]);
	guard.lifeline = ends[1];
}

void guard_dismiss(void)
{
	if (guard.pid > 0 && kill(guard.pid, SIGKILL) == 0)
		waitpid(guard.pid, NULL, 0);
	guard.pid = 0;
	close_at(&guard.lifeline);
}

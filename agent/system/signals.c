#include "agent/system/signals.h"

#include <signal.h>

#include "common/util.h"

static volatile sig_atomic_t exiting, fired, child_changed;

static void note_signal(int number)
{
	if (number == SIGUSR1)
		fired = 1;
	else if (number == SIGCHLD)
		child_changed = 1;
	else
		exiting = 1;
}

static void set_handler(int number, void (*handler)(int))
{
	struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART};

	sigaction(number, &action, NULL);
}

static bool is_ignored(int number)
{
	struct sigaction action;

	return sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

static void unblock_all(void)
{
	sigset_t none;

	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
}

void signals_install(void)
{
	set_handler(SIGPIPE, SIG_IGN);
	set_handler(SIGXFSZ, SIG_IGN);
	set_handler(SIGTERM, note_signal);
	set_handler(SIGUSR1, note_signal);
	set_handler(SIGCHLD, note_signal);
	/* Whoever started us with these ignored, as nohup does, means it. */
	if (!is_ignored(SIGINT))
		set_handler(SIGINT, note_signal);
	if (!is_ignored(SIGHUP))
		set_handler(SIGHUP, note_signal);
	unblock_all();
}

bool signals_exiting(void)
{
	return exiting;
}

static bool take(volatile sig_atomic_t *flag)
{
	if (!*flag)
		return false;
	*flag = 0;
	return true;
}

bool signals_take_fire(void)
{
	return take(&fired);
}

bool signals_take_child(void)
{
	return take(&child_changed);
}

void signals_reset(void)
{
	const int first_realtime = 32;

	for (int number = 1; number < first_realtime; number++)
		set_handler(number, SIG_DFL);
}

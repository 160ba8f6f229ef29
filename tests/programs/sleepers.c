/*
 * Threads that are all asleep before anything records them. Prints "ready" then. SIGUSR1 wakes
 * `woken`, which prints "awake" and goes to sleep elsewhere. The others never run again.
 */
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#define STEP __attribute__((noinline)) static

static int silent_pipe[2];
static pthread_mutex_t held = PTHREAD_MUTEX_INITIALIZER;
static sem_t started;
static sigset_t wake_signal;
static volatile int returns; /* counted after each call, so that none becomes a jump */

STEP void wait_for_data(void)
{
	char byte;

	returns += (int)read(silent_pipe[0], &byte, 1);
}

STEP void wait_for_lock(void)
{
	returns += pthread_mutex_lock(&held);
}

STEP void first_sleep(void)
{
	returns += sigwaitinfo(&wake_signal, NULL);
}

STEP void second_sleep(void)
{
	returns += pause();
}

/* The parent's wait for the child is uninterruptible. */
STEP void wait_for_child(void)
{
	char byte;

	/* NOLINTBEGIN(*vfork,*Vfork): the child only sleeps, until its parent has gone */
	if (vfork() == 0) {
		close(silent_pipe[1]);
		_exit((int)read(silent_pipe[0], &byte, 1));
	}
	/* NOLINTEND(*vfork,*Vfork) */
	returns++;
}

STEP void wake_once(void)
{
	first_sleep();
	puts("awake");
	second_sleep();
	returns++;
}

static const struct sleeper {
	const char *name;
	void (*sleep)(void);
} sleepers[] = {
	{"reader", wait_for_data},
	{"locker", wait_for_lock},
	{"woken", wake_once},
	{"blocked", wait_for_child},
};

STEP void *run(void *argument)
{
	const struct sleeper *sleeper = argument;

	pthread_setname_np(pthread_self(), sleeper->name);
	sem_post(&started);
	sleeper->sleep();
	returns++;
	return NULL;
}

int main(void)
{
	pthread_t thread;

	setlinebuf(stdout);
	sigemptyset(&wake_signal);
	sigaddset(&wake_signal, SIGUSR1);
	if (pipe(silent_pipe) || sem_init(&started, 0, 0) || pthread_mutex_lock(&held) ||
	    pthread_sigmask(SIG_BLOCK, &wake_signal, NULL))
		return 1;
	for (size_t i = 0; i < sizeof(sleepers) / sizeof(*sleepers); i++) {
		if (pthread_create(&thread, NULL, run, (void *)&sleepers[i]) || sem_wait(&started))
			return 1;
	}
	puts("ready");
	returns += pthread_join(thread, NULL);
	return 0;
}

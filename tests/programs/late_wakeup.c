/*
 * Plants delays for "victim", a real-time thread on CPU 0, and prints each in nanoseconds.
 *
 *   late_wakeup late MS      it is woken while "hog" has the CPU, and waits that long
 *   late_wakeup preempted MS it is woken while it runs, and is then preempted for that long
 *   late_wakeup threads N    only starts and ends N threads, each of which is woken once
 */
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

static sem_t for_victim, for_hog;
static long long delay, woken_at;

static long long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC_RAW, &time);
	return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static void become(const char *name, int priority)
{
	cpu_set_t first;

	CPU_ZERO(&first);
	CPU_SET(0, &first);
	sched_setaffinity(0, sizeof(first), &first);
	pthread_setschedparam(pthread_self(), SCHED_FIFO, &(struct sched_param){priority});
	pthread_setname_np(pthread_self(), name);
}

static void *hog(void *unused)
{
	become("hog", 60);
	sem_wait(&for_hog);
	woken_at = now();
	sem_post(&for_victim);
	while (now() < woken_at + delay)
		continue;
	return unused;
}

static void *waker(void *unused)
{
	become("waker", 10);
	sem_post(&for_hog);
	return unused;
}

static void *nap(void *unused)
{
	usleep(1);
	return unused;
}

static long sleeps_so_far(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nvcsw;
}

/* A timer that is due may expire after the thread has said that it will sleep, but before it has.
 */
static void be_woken_while_running(void)
{
	for (long tries = 0, before = -1; tries < 1000 && before != sleeps_so_far(); tries++) {
		before = sleeps_so_far();
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &(struct timespec){0, 1}, NULL);
	}
}

int main(int argc, char **argv)
{
	pthread_t first, second;

	if (argc != 3)
		return 2;
	if (strcmp(argv[1], "threads") == 0) {
		for (long left = atol(argv[2]); left > 0; left--) {
			pthread_create(&first, NULL, nap, NULL);
			pthread_join(first, NULL);
		}
		return 0;
	}
	delay = atoll(argv[2]) * 1000000;
	sem_init(&for_victim, 0, 0);
	sem_init(&for_hog, 0, 0);
	become("main", 50);
	pthread_create(&first, NULL, hog, NULL);
	sched_yield();
	become("victim", 50);
	if (strcmp(argv[1], "late") == 0) {
		pthread_create(&second, NULL, waker, NULL);
		sem_wait(&for_victim);
	} else {
		be_woken_while_running();
		sem_post(&for_hog);
	}
	printf("%lld\n", now() - woken_at);
	return 0;
}

/*
 * Spends its CPU time 60:30:10 in three functions, and in each round waits once for a second
 * thread. Prints the wall-clock nanoseconds of each part, as its own clock saw them.
 *
 *     shares [ROUNDS]
 */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#define TENTH_NS 4000000
#define NAP_US 40000

static int requests[2], replies[2];
static volatile uint32_t sink;

static int64_t now(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return (int64_t)time.tv_sec * 1000000000 + time.tv_nsec;
}

/* Works up to a running total, so that one round's overshoot shortens the next. */
__attribute__((always_inline)) static inline void burn(int64_t *balance, int tenths)
{
	int64_t end = now(CLOCK_THREAD_CPUTIME_ID) + *balance + (int64_t)tenths * TENTH_NS;

	do {
		for (int step = 0; step < 20000; step++)
			sink = sink * 33 + (uint32_t)tenths;
		*balance = end - now(CLOCK_THREAD_CPUTIME_ID);
	} while (*balance > 0);
}

__attribute__((noinline)) static void sixty(void)
{
	static int64_t balance;

	burn(&balance, 6);
}

__attribute__((noinline)) static void thirty(void)
{
	static int64_t balance;

	burn(&balance, 3);
}

__attribute__((noinline)) static void ten(void)
{
	static int64_t balance;

	burn(&balance, 1);
}

__attribute__((noinline)) static void nap(void)
{
	char byte = 0;

	if (write(requests[1], &byte, 1) != 1 || read(replies[0], &byte, 1) != 1)
		exit(EXIT_FAILURE);
}

static void *ring(void *unused)
{
	prctl(PR_SET_NAME, "alarm");
	for (char byte; read(requests[0], &byte, 1) == 1;) {
		usleep(NAP_US);
		if (write(replies[1], &byte, 1) != 1)
			break;
	}
	return unused;
}

int main(int argc, char **argv)
{
	static void (*volatile const parts[])(void) = {sixty, thirty, ten, nap};
	long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 25;
	long long spent[4] = {0};
	pthread_t alarm_thread;

	if (pipe(requests) || pipe(replies) || pthread_create(&alarm_thread, NULL, ring, NULL))
		return EXIT_FAILURE;
	for (long step = 0; step < 4 * rounds; step++) {
		int64_t start = now(CLOCK_MONOTONIC);

		parts[step % 4]();
		spent[step % 4] += now(CLOCK_MONOTONIC) - start;
	}
	printf("sixty %lld\nthirty %lld\nten %lld\nnap %lld\n", spent[0], spent[1], spent[2],
	       spent[3]);
	return 0;
}

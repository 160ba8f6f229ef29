/*
 * Computes in the main thread, in two threads and in a child process, all started after main.
 *
 *     spawn [MILLISECONDS_EACH]
 */
#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static long milliseconds = 300;

__attribute__((noinline)) static void compute(void)
{
	struct timespec used = {0};

	while (used.tv_sec * 1000 + used.tv_nsec / 1000000 < milliseconds) {
		for (volatile int step = 0; step < 200000; step++)
			;
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	}
}

static void *in_thread(void *argument)
{
	compute();
	return argument;
}

int main(int argc, char **argv)
{
	pthread_t threads[2];

	if (argc > 1)
		milliseconds = strtol(argv[1], NULL, 10);
	if (fork() == 0) {
		compute();
		return 0;
	}
	for (int index = 0; index < 2; index++)
		pthread_create(&threads[index], NULL, in_thread, NULL);
	compute();
	for (int index = 0; index < 2; index++)
		pthread_join(threads[index], NULL);
	return wait(NULL) < 0;
}

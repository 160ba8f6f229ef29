/* Commits the fault that its argument names, for a sanitizer to find. */
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static volatile int counter = INT_MAX;
static char *volatile block;

static void *count(void *unused)
{
	counter--;
	return unused;
}

int main(int argc, char **argv)
{
	const char *fault = argv[argc - 1];
	pthread_t thread;

	block = malloc(1);
	if (strcmp(fault, "overrun") == 0)
		block[argc] = 0;
	if (strcmp(fault, "overflow") == 0)
		counter++;
	if (strcmp(fault, "race") == 0 && pthread_create(&thread, NULL, count, NULL) == 0) {
		while (counter == INT_MAX)
			usleep(1000);
		pthread_join(thread, NULL);
	}
	free(block);
	return 0;
}

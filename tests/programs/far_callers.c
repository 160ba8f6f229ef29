/*
 * Works below a frame that no dump reaches across, in the first thread and then in another. The
 * callers above it change by turns, and the thread's name tells which one is true. They hold the
 * secret that is the first argument. The second is the CPU time for each thread, in milliseconds.
 */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

#include "keep.h"
#include "turns.h"

static volatile unsigned long sink;
static char **arguments;

KEEP void spin(void)
{
	for (unsigned turns = 0; turns < 200000; turns++)
		sink += turns;
}

KEEP void far_below(void)
{
	volatile char room[300 << 10];

	for (size_t at = 0; at < sizeof(room); at += 1024)
		room[at] = 0;
	spin();
	sink += room[0];
}

#define CALLER(name)                                                                               \
	KEEP void name(void)                                                                       \
	{                                                                                          \
		char secret[64] = "";                                                              \
                                                                                                   \
		strncpy(secret, arguments[1], sizeof(secret) - 1);                                 \
		prctl(PR_SET_NAME, #name, secret);                                                 \
		far_below();                                                                       \
		sink++;                                                                            \
	}
CALLER(left)
CALLER(right)

KEEP void *by_turns(void *unused)
{
	struct turns turns = turns_for(atol(arguments[2]));

	for (long turn = 0; turns_remain(&turns); turn++)
		(turn % 2 ? left : right)();
	return unused;
}

int main(int count, char **given)
{
	pthread_attr_t roomy;
	pthread_t thread;

	if (count != 3)
		return 2;
	arguments = given;
	by_turns(NULL);
	pthread_attr_init(&roomy);
	pthread_attr_setstacksize(&roomy, 1 << 20);
	return pthread_create(&thread, &roomy, by_turns, NULL) || pthread_join(thread, NULL);
}

/*
 * Plants delays, and prints "NAME INNER OUTER" for each: the nanoseconds that it measured just
 * within the span and just around it, between which the span's length must lie.
 *
 *     delays planted MILLISECONDS ROUNDS [BLOCK_DEVICE]
 *     delays nested DEPTH [CATCHER]    recursion, and a longjmp from its bottom
 *     delays roam COUNT                markers numbered at both ends, on changing CPUs
 */
#include <err.h>
#include <fcntl.h>
#include <sched.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "keep.h"

#define MARK(...) ((void)!write(marker, text, (size_t)snprintf(text, sizeof(text), __VA_ARGS__)))

enum {
	BLOCK_SIZE = 4096
};

static int marker;
static char text[64];
static struct timespec delay;
static jmp_buf landing;
static volatile int returns;

static long long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC_RAW, &time);
	return time.tv_sec * 1000000000LL + time.tv_nsec;
}

KEEP long long nap(void)
{
	long long start = now();

	nanosleep(&delay, NULL);
	return now() - start;
}

static void read_block(const char *device, long long planted)
{
	static _Alignas(BLOCK_SIZE) char block[BLOCK_SIZE];
	int fd = open(device, O_RDONLY | O_DIRECT);
	long long start = now();

	if (read(fd, block, sizeof(block)) != sizeof(block))
		err(EXIT_FAILURE, "%s", device);
	printf("block %lld %lld\n", planted, now() - start);
	close(fd);
}

/* One sleep is a system call, within a function, within two kinds of marker. */
static void plant(long long nanoseconds, int round)
{
	long long start = now();

	delay = (struct timespec){nanoseconds / 1000000000, nanoseconds % 1000000000};
	MARK("B|%d|frame", getpid());
	MARK("S|%d|fetch|%d", getpid(), round);
	long long called = now(), inner = nap(), returned = now();

	MARK("E|%d", getpid());
	MARK("F|%d|fetch|%d", getpid(), round);
	long long outer = now() - start;

	MARK("C|%d|round|%d", getpid(), round);
	printf("frame %lld %lld\n", returned - called, outer);
	printf("fetch %lld %lld\n", returned - called, outer);
	printf("nap %lld %lld\n", inner, returned - called);
	printf("sleep %lld %lld\n", nanoseconds, inner);
}

/* Returns its depth. The call at `catcher` takes a longjmp from the innermost. */
KEEP int descend(int depth, int catcher)
{
	if (depth == catcher && setjmp(landing))
		return depth;
	if (depth)
		descend(depth - 1, catcher);
	else if (catcher > 0)
		longjmp(landing, 1);
	returns++;
	return depth;
}

static void move_to(int cpu)
{
	cpu_set_t only;

	CPU_ZERO(&only);
	CPU_SET(cpu, &only);
	if (sched_setaffinity(0, sizeof(only), &only) != 0)
		err(EXIT_FAILURE, "cannot move to CPU %d", cpu);
}

/* Now and then CPU 0 sees one span begin and a much later one end. */
static void roam(int count)
{
	for (int number = 0; number < count; number++) {
		move_to(number % 100 != 0);
		MARK("B|%d|%d", getpid(), number);
		move_to(number % 100 != 99);
		MARK("E|%d|%d", getpid(), number);
	}
}

static int number_at(char **argv, int index)
{
	return (int)strtol(argv[index], NULL, 10);
}

int main(int argc, char **argv)
{
	marker = open(getenv("TRACEWIRE_MARKER") ?: "/dev/null", O_WRONLY);
	if (argc >= 4 && strcmp(argv[1], "planted") == 0) {
		for (int round = 0; round < number_at(argv, 3); round++) {
			plant(number_at(argv, 2) * 1000000LL, round);
			if (argc > 4)
				read_block(argv[4], number_at(argv, 2) * 1000000LL);
		}
	} else if (argc >= 3 && strcmp(argv[1], "nested") == 0) {
		descend(number_at(argv, 2), argc > 3 ? number_at(argv, 3) : -1);
	} else if (argc == 3 && strcmp(argv[1], "roam") == 0) {
		roam(number_at(argv, 2));
	} else {
		errx(2, "usage: see the source");
	}
	return 0;
}

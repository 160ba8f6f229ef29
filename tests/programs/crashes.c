/* Dies in the way that its argument names. */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/programs/keep.h"

enum {
	BAD_ADDRESS = 0x5000,
	CHILDREN = 12
};

static volatile int sink;
static volatile size_t bad_address = BAD_ADDRESS;
static int (*volatile callback)(int);
static sigjmp_buf recovery;

KEEP static int read_field(const int *field)
{
	return *field + 1;
}

KEEP static int load(void)
{
	return read_field((const int *)bad_address) * 3; /* NOLINT(performance-no-int-to-ptr) */
}

KEEP static int give_up(void)
{
	if (!sink)
		abort();
	return 1;
}

KEEP static int call_null(void)
{
	return callback(sink) * 3;
}

KEEP static int call_wild(void)
{
	callback = (int (*)(int))bad_address; /* NOLINT(performance-no-int-to-ptr) */
	return call_null() + 1;
}

KEEP static int descend(int depth) /* NOLINT(misc-no-recursion) */
{
	volatile char room[600];

	room[0] = (char)depth;
	return sink ? 0 : descend(depth + 1) + room[0];
}

KEEP static int overflow(void)
{
	return descend(0) + 1;
}

/* Most of this frame's pages are never touched. */
KEEP static int big_frame(void)
{
	volatile char room[40000];

	room[0] = 1;
	return give_up() + room[0];
}

static void *run_overflow(void *unused)
{
	sink = overflow();
	return unused;
}

KEEP static int overflow_in_thread(void)
{
	pthread_attr_t small;
	pthread_t thread;

	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 256 << 10);
	pthread_create(&thread, &small, run_overflow, NULL);
	return pthread_join(thread, NULL);
}

static void abort_on_signal(int signal)
{
	sink = give_up() + signal;
}

KEEP static int abort_in_handler(void)
{
	(void)signal(SIGSEGV, abort_on_signal);
	return call_null() + 1;
}

static void recover(int signal)
{
	siglongjmp(recovery, signal);
}

KEEP static int survive(void)
{
	(void)signal(SIGSEGV, recover);
	if (!sigsetjmp(recovery, 1))
		sink = load();
	return puts("survived") < 0;
}

KEEP static int in_children(void)
{
	for (int i = 0; i < CHILDREN; i++) {
		bad_address += 4096;
		if (fork() == 0)
			_exit(load());
		wait(NULL);
	}
	return 0;
}

KEEP static int hog(void)
{
	for (char *volatile block;
	     (block = malloc(1 << 20));) /* NOLINT(clang-analyzer-unix.Malloc) */
		memset(block, 1, 1 << 20);
	return 1;
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		int (*run)(void);
	} ways[] = {{"load", load},
		    {"abort", give_up},
		    {"null", call_null},
		    {"wild", call_wild},
		    {"overflow", overflow},
		    {"big-frame", big_frame},
		    {"thread", overflow_in_thread},
		    {"handler", abort_in_handler},
		    {"survive", survive},
		    {"children", in_children},
		    {"hog", hog}};

	usleep(1000);
	for (size_t i = 0; argc > 1 && i < sizeof(ways) / sizeof(ways[0]); i++)
		if (strcmp(argv[1], ways[i].name) == 0)
			sink = ways[i].run();
	return sink;
}

/*
 * Has the stacks that an s390x kernel cuts short. Each case works under `left` and `right` by
 * turns. They leave the same registers, and the thread's name tells which one is the true caller.
 * Arguments: a case, and how many turns.
 */
#include <alloca.h>
#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "keep.h"

enum {
	PAGE = 4096
};

/* Each function touches it last, so that none ends in a tail call. */
static volatile unsigned long sink;
static int pipes[2][2];

KEEP void spin(unsigned long turns)
{
	while (turns--)
		sink += turns;
}

/* Puts the callers on another page than the work, which rests on none that it has not touched. */
KEEP void far_below(void (*work)(void))
{
	volatile char room[PAGE + PAGE / 2];

	room[0] = room[PAGE / 2] = 0;
	work();
	sink += room[0];
}

#define CALLER(name)                                                                               \
	KEEP void name(void (*work)(void))                                                         \
	{                                                                                          \
		prctl(PR_SET_NAME, #name);                                                         \
		far_below(work);                                                                   \
		sink++;                                                                            \
	}
CALLER(left)
CALLER(right)

KEEP void by_turns(void (*work)(void), long turns)
{
	while (turns--)
		(turns % 2 ? left : right)(work);
	sink++;
}

KEEP void pass_byte(void)
{
	char byte = 0;

	if (write(pipes[0][1], &byte, 1) != 1 || read(pipes[1][0], &byte, 1) != 1)
		exit(1);
	sink++;
}

KEEP void *echo(void *unused)
{
	for (char byte; read(pipes[0][0], &byte, 1) == 1 && write(pipes[1][1], &byte, 1) == 1;)
		continue;
	return unused;
}

/* On one CPU, so that each turn is two switches. */
KEEP void switches(long turns)
{
	cpu_set_t one = {0};
	pthread_t thread;

	CPU_SET(sched_getcpu(), &one);
	if (sched_setaffinity(0, sizeof(one), &one) || pipe(pipes[0]) || pipe(pipes[1]) ||
	    pthread_create(&thread, NULL, echo, NULL))
		exit(1);
	by_turns(pass_byte, turns);
	sink++;
}

KEEP void in_child(void (*work)(void))
{
	if (fork() == 0) {
		work();
		_exit(0);
	}
	wait(NULL);
	sink++;
}

KEEP void work_briefly(void)
{
	spin(1000000);
	sink++;
}

KEEP void fork_once(void)
{
	in_child(work_briefly);
	sink++;
}

KEEP void fork_below(void)
{
	far_below(fork_once);
	sink++;
}

KEEP void fork_twice(void)
{
	in_child(fork_below);
	sink++;
}

KEEP void work_for_ever(void)
{
	puts("working");
	fflush(stdout);
	for (;;)
		work_briefly();
}

KEEP void fork_for_ever(void)
{
	in_child(work_for_ever);
	sink++;
}

static char *callers_page;
static int is_child;

KEEP void fork_and_return(void)
{
	is_child = fork() == 0;
	wait(NULL);
}

/* As reclaim does, this hides the callers' page from the kernel's copy again. */
KEEP void work_with_aged_callers(void)
{
	if (madvise(callers_page - PAGE, 2 * PAGE, MADV_COLD))
		exit(1);
	work_briefly();
	sink++;
}

/* The child's caller is `right`, where the parent's stack had `left` at the fork. */
KEEP void aged(long turns)
{
	callers_page = (char *)((uintptr_t)__builtin_frame_address(0) / PAGE * PAGE);
	while (turns-- && !is_child)
		left(fork_and_return);
	if (is_child)
		right(work_with_aged_callers);
	sink++;
}

/* On s390x its stack pointer lies 160 bytes below anything that it touches. */
KEEP void rest(long turns)
{
	while (turns--)
		spin(1000000);
	sink++;
}

KEEP void on_new_page(long turns)
{
	uintptr_t here = (uintptr_t)alloca(8);
	volatile char *room = alloca(here % PAGE + 8 * PAGE - 256);

	/* No page between here and the callers may be missing. */
	for (volatile char *at = room; (uintptr_t)at < here; at += PAGE / 2)
		*at = 0;
	rest(turns);
	sink++;
}

int main(int count, char **arguments)
{
	const char *name = count == 3 ? arguments[1] : "";
	long turns = count == 3 ? atol(arguments[2]) : 0;

	if (strcmp(name, "switches") == 0)
		switches(turns);
	else if (strcmp(name, "children") == 0)
		by_turns(fork_once, turns);
	else if (strcmp(name, "grandchildren") == 0)
		by_turns(fork_twice, turns);
	else if (strcmp(name, "daemon") == 0)
		by_turns(fork_for_ever, turns);
	else if (strcmp(name, "aged") == 0)
		aged(turns);
	else if (strcmp(name, "new-page") == 0)
		on_new_page(turns);
	else
		return 2;
	return 0;
}

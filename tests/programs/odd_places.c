/*
 * Runs code from unusual places, chosen by its first argument, for the milliseconds of CPU time
 * in its second. It prints a line once it is set up. -DLIBRARY=NAME makes a library for it.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#include "keep.h"

#define SPIN for (volatile long turns = 200000; turns; turns--)

enum {
	PAGE = 4096,
	LONGEST_TURN = 3000, /* microseconds */
};

#ifdef LIBRARY

static KEEP void packed_leaf(void)
{
	SPIN;
}

void LIBRARY(void)
{
	packed_leaf();
	__asm__ volatile("");
}

#else

/* Each function touches it last, so that none ends in a tail call. */
static volatile long sink;
static long milliseconds;

KEEP void spin(void)
{
	SPIN;
}

static KEEP void hidden(void)
{
	spin();
	sink++;
}

KEEP void repeat(void (*work)(void))
{
	puts("ready");
	fflush(stdout);
	for (long long left = 1000LL * milliseconds; left > 0;) {
		clock_t start = clock();

		work();
		clock_t spent = clock() - start;

		/* A guest counts the time for which its emulator stood still. */
		left -= spent < LONGEST_TURN ? spent : LONGEST_TURN;
	}
}

KEEP void fiber_main(void)
{
	repeat(spin);
	sink++;
}

static void run_fiber(void)
{
	static char stack[256 << 10];
	ucontext_t fiber, back;

	memset(stack, 1, sizeof(stack));
	getcontext(&fiber);
	fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof(stack)};
	fiber.uc_link = &back;
	makecontext(&fiber, fiber_main, 0);
	swapcontext(&back, &fiber);
}

KEEP void *survivor(void *first_thread)
{
	pthread_join((pthread_t)first_thread, NULL);
	repeat(spin);
	return NULL;
}

static void end_first_thread(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, survivor, (void *)pthread_self());
	pthread_exit(NULL);
}

/* It has a page to itself. */
KEEP __attribute__((section("moving"), aligned(PAGE))) void moved_leaf(void)
{
	SPIN;
}
__asm__(".pushsection moving,\"ax\"\n.subsection 1\n.balign 4096\n.skip 8\n.popsection");

static char *page_of(void *code)
{
	return (char *)((uintptr_t)code & -(uintptr_t)PAGE);
}

static void map_anonymous(char *page, const char *contents)
{
	if (mmap(page, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
		 0) != page)
		abort();
	memcpy(page, contents, PAGE);
	__builtin___clear_cache(page, page + PAGE);
	mprotect(page, PAGE, PROT_READ | PROT_EXEC);
}

/* As huge-page loaders do. With a library, it is unloaded first, so the page is a new one's. */
static void run_moved(void (*function)(void), void *library)
{
	static char copy[PAGE];

	memcpy(copy, page_of(function), PAGE);
	if (library)
		dlclose(library);
	map_anonymous(page_of(function), copy);
	repeat(function);
}

/* As Android's loader does. The library needs no relocation, and its entry is its function. */
static void run_packed(const char *archive, off_t offset)
{
	char *base = mmap(NULL, 2 * PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE,
			  open(archive, O_RDONLY), offset);

	repeat((void (*)(void))(base + ((ElfW(Ehdr) *)base)->e_entry));
}

int main(int count, char **words)
{
	milliseconds = atol(words[2]);
	if (strcmp(words[1], "plain") == 0)
		repeat(hidden);
	if (strcmp(words[1], "fiber") == 0)
		run_fiber();
	if (strcmp(words[1], "survivor") == 0)
		end_first_thread();
	if (strcmp(words[1], "moved") == 0)
		run_moved(moved_leaf, NULL);
	if (strcmp(words[1], "unloaded") == 0) {
		void *library = dlopen(words[3], RTLD_NOW);

		run_moved(dlsym(library, "first"), library);
	}
	for (int i = 4; strcmp(words[1], "packed") == 0 && i < count; i++)
		run_packed(words[3], atol(words[i]));
	return 0;
}

#endif

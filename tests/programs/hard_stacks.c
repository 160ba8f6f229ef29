/*
 * Spends CPU time under stacks that are hard to unwind. tests/support/stack_oracle.py lists them.
 * Arguments: the cases to run, by name. Any other is a plugin to load, run and unload.
 * It prints its mappings, so that addresses can be checked against another symbolizer.
 */
#include <alloca.h>
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "keep.h"

#ifdef __arm__
#define OTHER_MODE __attribute__((target("arm")))
#else
#define OTHER_MODE
#endif

enum {
	CASE_MILLISECONDS = 60,
	LONGEST_TURN = 5, /* milliseconds */
	CASE_TURNS = 200,
	THREADS = 4,
};

/* Each function touches it last, so that none ends in a tail call. */
static volatile unsigned long sink;

KEEP void spin(unsigned long turns)
{
	while (turns--)
		sink += turns;
}

KEEP long cpu_milliseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* The kernel copies nothing from a page never touched, where s390x's stack pointer can rest. */
KEEP void touch_stack(int kilobytes)
{
	volatile char room[1024];

	room[0] = 0;
	if (kilobytes)
		touch_stack(kilobytes - 1);
	sink += room[0];
}

void abyss(void);

/* A guest on a busy machine is charged time in which it did not run, so long turns count little. */
KEEP void repeat(void (*work)(void))
{
	long last = cpu_milliseconds(), spent = 0;

#ifdef __s390x__
	touch_stack(work == abyss ? 48 : 8);
#endif
	for (int turn = 0; spent < CASE_MILLISECONDS || turn < CASE_TURNS; turn++) {
		long before = last;

		work();
		last = cpu_milliseconds();
		spent += last - before < LONGEST_TURN ? last - before : LONGEST_TURN;
	}
	sink++;
}

KEEP void busy(void)
{
	spin(50000);
	sink++;
}

#define LEVEL(name, inner)                                                                         \
	static inline __attribute__((always_inline)) void name(void)                               \
	{                                                                                          \
		inner();                                                                           \
		sink++;                                                                            \
	}
#define FOUR_LEVELS(name, inner)                                                                   \
	LEVEL(name##0, inner)                                                                      \
	LEVEL(name##1, name##0) LEVEL(name##2, name##1) LEVEL(name##3, name##2)
#define TWELVE_LEVELS(name, inner)                                                                 \
	FOUR_LEVELS(name##0, inner) FOUR_LEVELS(name##1, name##03) FOUR_LEVELS(name##2, name##13)
TWELVE_LEVELS(level0, busy)
TWELVE_LEVELS(level1, level023)
TWELVE_LEVELS(level2, level123)

KEEP void inlines(void)
{
	level223();
}

KEEP void descend(int depth)
{
	volatile char room[200];

	room[0] = 1;
	if (depth > 1)
		descend(depth - 1);
	else
		busy();
	sink += room[0];
}

KEEP void recursion(void)
{
	descend(5);
	sink++;
}

KEEP void abyss(void)
{
	descend(100);
	sink++;
}

KEEP int compare(const void *a, const void *b)
{
	spin(100);
	return *(const int *)a - *(const int *)b;
}

KEEP void callback(void)
{
	int values[100];

	for (int i = 0; i < 100; i++)
		values[i] = i * 37 % 100;
	qsort(values, 100, sizeof(*values), compare);
	sink++;
}

KEEP void on_inner_signal(int number, siginfo_t *about, void *context)
{
	busy();
	sink += number + !about + !context;
}

KEEP void on_signal(int number)
{
	busy();
	raise(SIGUSR2);
	sink += number;
}

KEEP void signals(void)
{
	struct sigaction action = {.sa_sigaction = on_inner_signal, .sa_flags = SA_SIGINFO};

	sigaction(SIGUSR2, &action, NULL);
	signal(SIGUSR1, on_signal);
	raise(SIGUSR1);
	sink++;
}

static volatile sig_atomic_t rang;

KEEP void on_timer(int number)
{
	/* As long as the wait for it, so that some samples are sure to fall here. */
	for (int i = 0; i < 8; i++)
		busy();
	rang = number;
}

/* The signal interrupts a leaf, whose return address may be in a register only. */
KEEP void await_timer(void)
{
	while (!rang)
		sink++;
}

KEEP void timer(void)
{
	rang = 0;
	signal(SIGALRM, on_timer);
	setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 500}, NULL);
	await_timer();
	sink++;
}

KEEP void vdso(void)
{
	struct timespec now;

	for (int i = 0; i < 200; i++)
		clock_gettime(i % 2 ? CLOCK_MONOTONIC : CLOCK_MONOTONIC_COARSE, &now);
	sink++;
}

KEEP void stubs(void)
{
	static char text[64] = "12";
	char *volatile unknown = text;

	for (int i = 0; i < 500; i++)
		sink += strlen(unknown) + strtoul(unknown, NULL, 10) + !memchr(unknown, 'x', 40);
}

/* Realigning the stack takes a DWARF expression on x86. */
KEEP OTHER_MODE void realigned(size_t size)
{
	_Alignas(128) volatile char aligned[128];
	volatile char *variable = alloca(size);

	aligned[0] = variable[0] = 1;
	busy();
	sink += aligned[0] + variable[0];
}

/* A leaf that needs many registers: s390x saves them in floating-point ones. */
KEEP void crowded(void)
{
	unsigned long a = sink, b = sink, c = sink, d = sink, e = sink, f = sink, g = sink,
		      h = sink, i = sink, j = sink, k = sink, l = sink;

	for (int turn = 0; turn < 20000; turn++) {
		a += b, b ^= c, c += d, d ^= e, e += f, f ^= g;
		g += h, h ^= i, i += j, j ^= k, k += l, l ^= a;
	}
	sink = a + b + c + d + e + f + g + h + i + j + k + l;
}

KEEP void frames(void)
{
	realigned(100 + sink % 100);
	crowded();
	sink++;
}

KEEP void *thread_main(void *argument)
{
	repeat(recursion);
	return argument;
}

KEEP void threads(void)
{
	pthread_t all[THREADS];

	for (int i = 0; i < THREADS; i++)
		pthread_create(&all[i], NULL, thread_main, NULL);
	for (int i = 0; i < THREADS; i++)
		pthread_join(all[i], NULL);
}

KEEP void children(void)
{
	if (fork() == 0) {
		repeat(recursion);
		execl("/proc/self/exe", "hard_stacks", "recursion", NULL);
		_exit(1);
	}
	wait(NULL);
	sink++;
}

KEEP void print_mappings(void)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	char line[512];

	while (maps && fgets(line, sizeof(line), maps))
		if (strstr(line, "xp "))
			printf("%d %s", getpid(), line);
	if (maps)
		fclose(maps);
	fflush(stdout);
}

KEEP void plugin(const char *path)
{
#ifndef STATIC
	void *library = dlopen(path, RTLD_NOW);

	if (!library)
		exit(1);
	repeat((void (*)(void))dlsym(library, "plugin_main"));
	print_mappings();
	dlclose(library);
#endif
	sink += !path;
}

/* It refers to nothing outside itself, so a copy runs anywhere. */
__attribute__((section("jit_code"))) KEEP int jit_template(void (*work)(void))
{
	work();
	return 1;
}
extern char template_start[] __asm__("__start_jit_code");
extern char template_end[] __asm__("__stop_jit_code");

KEEP void no_work(void)
{
	sink++;
}

KEEP void jit(void)
{
	static char *code;
	size_t size = (uintptr_t)template_end - (uintptr_t)template_start;
	char path[64];

	if (!code) {
		code = mmap(NULL, size, PROT_READ | PROT_WRITE | PROT_EXEC,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		memcpy(code, template_start, size);
		__builtin___clear_cache(code, code + size);
		snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());

		FILE *map = fopen(path, "w");

		fprintf(map, "%p %zx Script::compiled (hot)\n", (void *)code, size);
		fclose(map);
	}
	int (*compiled)(void (*)(void)) = (void *)(code + (uintptr_t)jit_template % 2);

	/* Short calls put samples on its first instruction. */
	for (int i = 0; i < 20000; i++)
		sink += compiled(no_work);
	sink += compiled(busy);
}

KEEP void run_case(const char *name)
{
	static const struct {
		const char *name;
		void (*work)(void);
	} cases[] = {
		{"inlines", inlines},	{"recursion", recursion}, {"abyss", abyss},
		{"callback", callback}, {"signals", signals},	  {"timer", timer},
		{"vdso", vdso},		{"stubs", stubs},	  {"frames", frames},
		{"jit", jit},
	};

	if (strcmp(name, "threads") == 0)
		threads();
	else if (strcmp(name, "children") == 0)
		children();
	else if (strchr(name, '/'))
		plugin(name);
	for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++)
		if (strcmp(name, cases[i].name) == 0)
			repeat(cases[i].work);
	sink++;
}

int main(int count, char **arguments)
{
	print_mappings();
	for (int i = 1; i < count; i++)
		run_case(arguments[i]);
	return 0;
}

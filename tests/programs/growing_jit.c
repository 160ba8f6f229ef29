/*
 * Generates code as a runtime does, and runs each piece until SIGUSR1 asks for the next. A piece is
 * named stage_N in /tmp/perf-PID.map, by a line that is written in two halves.
 *
 *     growing_jit append    each piece has its own place, and its line is added to the map
 *     growing_jit rewrite   each replaces the last, and the map is written anew
 */
#include <err.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define SLOT_SIZE 256
#define SLOTS 16
#define UNUSED_NAMES 2000

static volatile sig_atomic_t stage;

/* It refers to nothing outside itself, so a copy runs anywhere. */
__attribute__((section("jit_code"), noinline, used)) void spin(volatile sig_atomic_t *now, int own)
{
	while (*now == own)
		continue;
}
extern char spin_start[] __asm__("__start_jit_code");
extern char spin_end[] __asm__("__stop_jit_code");

static void next_stage(int number)
{
	(void)number;
	stage++;
}

static void name_code(const char *code, int own, int rewrites)
{
	char path[64];

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());

	FILE *map = fopen(path, rewrites || !own ? "w" : "a");

	if (!map)
		err(EXIT_FAILURE, "%s", path);
	for (int i = 1; !own && i <= UNUSED_NAMES; i++)
		fprintf(map, "%x 1 unused_%d\n", i, i);
	fprintf(map, "%p %x sta", (const void *)code, SLOT_SIZE);
	fflush(map);
	usleep(200000);
	fprintf(map, "ge_%d\n", own);
	fclose(map);
}

int main(int argc, char **argv)
{
	int rewrites = argc > 1 && strcmp(argv[1], "rewrite") == 0;
	size_t size = (uintptr_t)spin_end - (uintptr_t)spin_start;
	char *slots = mmap(NULL, SLOTS * SLOT_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	signal(SIGUSR1, next_stage);
	for (int own = 0; own < SLOTS; own++) {
		char *code = slots + (rewrites ? 0 : own * SLOT_SIZE);
		/* The lowest bit marks Thumb code. */
		void (*run)(volatile sig_atomic_t *, int) = (void *)(code + (uintptr_t)spin % 2);

		memcpy(code, spin_start, size);
		__builtin___clear_cache(code, code + size);
		name_code(code, own, rewrites);
		run(&stage, own);
	}
	return 0;
}

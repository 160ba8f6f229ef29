/*
 * A runtime in miniature, which logs its code in DIRECTORY/jit-PID.dump. It replaces a function,
 * moves it and forks, and calls each state of it from a function of its own.
 * Arguments: DIRECTORY, the milliseconds for each state, and perhaps a uid to give the file to.
 */
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "keep.h"

enum {
	LOAD = 0,
	MOVE = 1,
	LINES = 2,
	TABLES = 4,
};

static int dump;
static long milliseconds;
static volatile unsigned sink;
static char record[1024], *end = record;

/* It refers to nothing outside itself, so a copy runs anywhere. */
__attribute__((section("jit_code"))) KEEP int template(void (*work)(void))
{
	work();
	return 1;
}
extern char template_start[] __asm__("__start_jit_code");
extern char template_end[] __asm__("__stop_jit_code");
#define CODE_SIZE ((size_t)((uintptr_t)template_end - (uintptr_t)template_start))

static uint64_t now(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static void put(const void *data, size_t size)
{
	memcpy(end, data, size);
	end += size;
}

#define PUT(type, ...) put((type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__}))

static void flush(void)
{
	if (write(dump, record, (size_t)(end - record)) < 0)
		exit(1);
	end = record;
}

static void begin(uint32_t kind)
{
	PUT(uint32_t, kind, 0);
	PUT(uint64_t, now(CLOCK_MONOTONIC));
}

static void finish(void)
{
	memcpy(record + 4, &(uint32_t){(uint32_t)(end - record)}, 4);
	flush();
}

#ifndef __arm__
const uint32_t *find_fde(void *address, void *bases) __asm__("_Unwind_Find_FDE");

/* The compiler's own table for the template, with its two pointers made to fit the copy. */
static void log_tables(void)
{
	void *bases[3];
	const uint32_t *fde = find_fde(template_start, bases), *cie = fde + 1 - fde[1] / 4;
	uint32_t cie_size = cie[0] + 4, size = cie_size + fde[0] + 8;

	begin(TABLES);
	PUT(uint64_t, size, 0, 0);
	put(cie, cie_size);
	PUT(uint32_t, fde[0], cie_size + 4, -(uint32_t)((CODE_SIZE + 7) / 8 * 8 + cie_size + 8));
	put(fde + 3, fde[0] - 8);
	PUT(uint32_t, 0);
	finish();
}
#endif

static void log_load(char *code, const char *name, uint32_t line)
{
	begin(LINES);
	PUT(uint64_t, (uintptr_t)code, 1, (uintptr_t)code);
	PUT(uint32_t, line, 0);
	put("script.txt", sizeof("script.txt"));
	finish();
#ifndef __arm__
	log_tables();
#endif
	begin(LOAD);
	PUT(uint32_t, (uint32_t)getpid(), (uint32_t)getpid());
	PUT(uint64_t, (uintptr_t)code, (uintptr_t)code, CODE_SIZE, line);
	put(name, strlen(name) + 1);
	put(code, CODE_SIZE);
	finish();
}

static void log_move(char *from, char *to, uint32_t index)
{
	begin(MOVE);
	PUT(uint32_t, (uint32_t)getpid(), (uint32_t)getpid());
	PUT(uint64_t, (uintptr_t)to, (uintptr_t)from, (uintptr_t)to, CODE_SIZE, index);
	finish();
}

static char *generate(void)
{
	char *code = mmap(NULL, CODE_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	memcpy(code, template_start, CODE_SIZE);
	__builtin___clear_cache(code, code + CODE_SIZE);
	return code;
}

/* Its name tells which state of the code it was called from. */
#define STATE(name)                                                                                \
	KEEP void work_of_##name(void)                                                             \
	{                                                                                          \
		for (int i = 0; i < 100000; i++)                                                   \
			sink++;                                                                    \
	}                                                                                          \
	KEEP void call_##name(char *code)                                                          \
	{                                                                                          \
		int (*compiled)(void (*)(void)) = (void *)(code + (uintptr_t) template % 2);       \
		uint64_t until = now(CLOCK_THREAD_CPUTIME_ID) + (uint64_t)milliseconds * 1000000;  \
                                                                                                   \
		while (now(CLOCK_THREAD_CPUTIME_ID) < until)                                       \
			sink += (unsigned)compiled(work_of_##name);                                \
	}

STATE(first)
STATE(second)
STATE(moved)
STATE(child)
STATE(last)

int main(int argc, char **argv)
{
	char path[4096];

	snprintf(path, sizeof(path), "%s/jit-%d.dump", argv[1], getpid());
	milliseconds = strtol(argv[2], NULL, 10);
	dump = open(path, O_CREAT | O_TRUNC | O_RDWR, 0644);
	if (argc > 3 && fchown(dump, (uid_t)strtol(argv[3], NULL, 10), (gid_t)-1) != 0)
		return 1;
	PUT(uint32_t, 0x4a695444, 1, 40, 0, 0, (uint32_t)getpid());
	PUT(uint64_t, now(CLOCK_MONOTONIC), 0);
	flush();
	if (mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, dump, 0) == MAP_FAILED)
		return 1;

	char *code = generate(), *elsewhere = generate();

	log_load(code, "first", 11);
	call_first(code);
	log_load(code, "second", 22);
	call_second(code);
	log_move(code, elsewhere, 22);
	call_moved(elsewhere);
	if (fork() == 0) {
		call_child(code);
		_exit(0);
	}
	log_load(code, "last", 33);
	call_last(code);
	wait(NULL);
	return 0;
}

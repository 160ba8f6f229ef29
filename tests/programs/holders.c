/* Allocates in known ways. Each argument names a case; each leak_* function leaks what it says. */
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "keep.h"

enum {
	/* A whole number of pages of any size. */
	UNIT = 64 << 10,
	THREADS = 20,
	HANDOVERS = 200,
};

static char **arguments;
static volatile size_t too_much = SIZE_MAX / 2 - UNIT;

static KEEP void *use(void *block)
{
	if (!block || block == MAP_FAILED)
		abort();
	return block;
}

/* The empty statement keeps the last call from becoming a jump. */
#define SITE(name, ...)                                                                            \
	static KEEP void name(void)                                                                \
	{                                                                                          \
		__VA_ARGS__;                                                                       \
		__asm__ volatile("");                                                              \
	}

SITE(scratch, free(use(malloc(4096))))
SITE(leak_small, use(malloc(48)))
SITE(leak_large, use(malloc(100000)))

static KEEP void requests(void)
{
	for (int i = 0; i < 500; i++) {
		scratch();
		if (i % 10 == 0)
			leak_small();
		if (i % 250 == 0)
			leak_large();
	}
}

static void *anonymous(size_t size, int protection)
{
	return mmap(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static void *block;

SITE(leak_calloc, use(calloc(7, 11)))
SITE(leak_grown, use(realloc(use(realloc(use(realloc(block = NULL, 10)), 300000)), 1234)))
SITE(leak_not_grown, if (realloc(use(malloc(55)), too_much)) abort())
SITE(leak_memalign, use(memalign(64, 101)))
SITE(leak_aligned, use(aligned_alloc(128, 256)))
SITE(leak_posix, if (posix_memalign(&block, 256, 103)) abort())
SITE(leak_valloc, use(valloc(105)))
SITE(leak_string, use(strdup(use("twelve bytes"))))
SITE(leak_ends, munmap((char *)use(anonymous(5 * UNIT, PROT_READ)) + UNIT, 3 * UNIT))
SITE(leak_remapped, use(mremap(use(anonymous(UNIT, PROT_READ)), UNIT, 9 * UNIT, MREMAP_MAYMOVE)))
SITE(unmapped, munmap(use(anonymous(UNIT, PROT_READ)), UNIT))
SITE(reserved, use(anonymous(UNIT, PROT_NONE)))
SITE(refused, if (malloc(too_much)) abort())
SITE(mapped_file, use(mmap(use(anonymous(UNIT, PROT_READ)), UNIT, PROT_READ,
			   MAP_PRIVATE | MAP_FIXED, open("/bin/sh", O_RDONLY), UNIT)))

SITE(family, leak_calloc(), leak_grown(), leak_not_grown(), leak_memalign(), leak_aligned(),
     leak_posix(), leak_valloc(), leak_string(), leak_ends(), leak_remapped(), unmapped(),
     reserved(), refused(), mapped_file())

SITE(leak_in_thread, use(malloc(1000)))

static void *exchange(void *given)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

	pthread_mutex_lock(&lock);
	void *taken = block;

	block = given;
	pthread_mutex_unlock(&lock);
	return taken;
}

/* Each thread frees what another has allocated. */
static KEEP void *hand_over(void *unused)
{
	for (int i = 0; i < HANDOVERS; i++)
		free(exchange(use(malloc(32))));
	leak_in_thread();
	return unused;
}

static KEEP void threads(void)
{
	pthread_t all[THREADS];

	block = NULL;
	for (int i = 0; i < THREADS; i++)
		pthread_create(&all[i], NULL, hand_over, NULL);
	for (int i = 0; i < THREADS; i++)
		pthread_join(all[i], NULL);
	free(block);
}

SITE(leak_in_parent, block = use(malloc(111)))
SITE(leak_in_child, use(malloc(222)))
SITE(leak_after_exec, use(malloc(333)))

static KEEP void children(void)
{
	leak_in_parent();
	for (int i = 0; i < 3; i++) {
		if (fork()) {
			wait(NULL);
			continue;
		}
		for (int fd = 3; fd < 300; fd++)
			close(fd);
		free(block);
		leak_in_child();
		execl(arguments[0], arguments[0], "leak_after_exec", NULL);
		abort();
	}
}

static KEEP void leak_in_handler(int number)
{
	use(malloc(number == SIGUSR1 ? 444 : 1));
	__asm__ volatile("");
}

static KEEP void other_stack(void)
{
	char *stack = use(anonymous(2 * UNIT, PROT_READ | PROT_WRITE));

	munmap(stack + UNIT, UNIT);
	sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = UNIT}, NULL);
	sigaction(SIGUSR1,
		  &(struct sigaction){.sa_handler = leak_in_handler, .sa_flags = SA_ONSTACK}, NULL);
	raise(SIGUSR1);
	munmap(stack, UNIT);
}

static void *held[3];

SITE(before_peak, free(use(malloc(5000000))))
SITE(first_of_peak, held[0] = use(malloc(4000000)))
SITE(second_of_peak, held[1] = use(malloc(3000000)))
SITE(after_peak, held[2] = use(malloc(2000000)))
SITE(peak, before_peak(), first_of_peak(), second_of_peak(), free(held[0]), after_peak(),
     free(held[1]), free(held[2]))

SITE(tiny, free(use(malloc(64))))
SITE(cleared, free(use(calloc(1, 960))))
SITE(leak_medium, use(malloc(3072)))

/* A round is 4096 bytes, so a fixed distance of that much would always hit the same site. */
static KEEP void rhythm(void)
{
	for (int i = 0; i < 20000; i++) {
		tiny();
		cleared();
		leak_medium();
	}
}

static KEEP void secret(void)
{
	char copy[64];

	snprintf(use(copy), sizeof(copy), "%s", getenv("SECRET"));
	leak_small();
	use(copy);
}

static KEEP void await(void)
{
	char byte;

	if (write(STDOUT_FILENO, "waiting\n", 8) < 0 || read(STDIN_FILENO, &byte, 1) < 0)
		abort();
}

SITE(hold, held[0] = use(malloc(777)))
/* Far more than a ring takes comes before the release. */
SITE(flood, for (int i = 0; i < 100000; i++) tiny(); free(held[0]))
SITE(trickle, for (int i = 0; i < 200; i++) tiny(); free(held[0]))

int main(int argc, char **argv)
{
#define CASE(name)                                                                                 \
	{                                                                                          \
#name, name                                                                        \
	}
	static const struct {
		const char *name;
		void (*run)(void);
	} cases[] = {CASE(requests),	    CASE(family),      CASE(threads),
		     CASE(children),	    CASE(other_stack), CASE(peak),
		     CASE(leak_after_exec), CASE(rhythm),      CASE(secret),
		     CASE(await),	    CASE(hold),	       CASE(flood),
		     CASE(trickle)};

	arguments = argv;
	for (int i = 1; i < argc; i++)
		for (size_t each = 0; each < sizeof(cases) / sizeof(*cases); each++)
			if (strcmp(argv[i], cases[each].name) == 0)
				cases[each].run();
	return 0;
}

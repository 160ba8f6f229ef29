/*
 * For probes by source. Each line that it prints is a probe's name and the values that the probe
 * should have recorded. A comment "at NAME" marks a line to probe.
 */
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define _SDT_HAS_SEMAPHORES 1 /* NOLINT(bugprone-reserved-identifier) */
#include <sys/sdt.h>

#include "keep.h"

#define SEMAPHORE(name) __attribute__((section(".probes"))) volatile unsigned short name

SEMAPHORE(shop_sale_semaphore);
SEMAPHORE(shop_closed_semaphore);

enum colour {
	RED = -1,
	GREEN = 7
};

struct peer {
	uint16_t port;
	char host[12];
};

struct request {
	int id;
	int64_t offset;
	const char *path;
	struct peer *peer;
	struct peer via;
	short grid[2][3];
	unsigned kind : 3;
	int level : 5;
	union {
		uint8_t first_byte;
		uint32_t tag;
	};
	enum colour colour;
	double load;
};

struct pair {
	int left, right;
};

struct large {
	long values[5];
};

long served = 100;

KEEP int handle(struct request *request, int length, const char *method)
{
	printf("handle length=%d method=%s id=%d offset=%" PRId64 " path=%s port=%u host=%s",
	       length, method, request->id, request->offset, request->path, request->peer->port,
	       request->via.host);
	printf(" cell=%d kind=%u level=%d first_byte=%u colour=%d arg2=%d\n", request->grid[1][2],
	       request->kind, request->level, request->first_byte, request->colour, length);
	printf("handle__return retval=%d\n", -length * 3);
	return -length * 3;
}

/* More than any architecture has registers for, of every size. */
KEEP int64_t many(signed char a, int64_t b, short c, double ratio, unsigned d, bool e, uint64_t f,
		  int g, long h, short i, int64_t j)
{
	printf("many a=%d b=%" PRId64 " c=%d d=%u e=%d f=%" PRIu64 " g=%d h=%ld i=%d j=%" PRId64
	       "\n",
	       a, b, c, d, e, f, g, h, i, j);
	printf("many__return retval=%" PRId64 "\n", b + j + (ratio > 2));
	return b + j + (ratio > 2);
}

KEEP void words(long a, long b, long c, long d, long e, long f, long g, long h, long i, char *j)
{
	printf("words arg1=%ld arg2=%ld arg3=%ld arg4=%ld arg5=%ld arg6=%ld arg7=%ld arg8=%ld arg9=%ld"
	       " arg10=%s\n",
	       a, b, c, d, e, f, g, h, i, j);
}

KEEP struct large by_value(struct pair pair, struct large large, int last)
{
	printf("by_value left=%d right=%d value=%ld last=%d\n", pair.left, pair.right,
	       large.values[3], last);
	large.values[0] = last;
	return large;
}

KEEP void fill(long *number)
{
	*number += served;
}

/* Its parameter lives on the stack, but not yet at the function's start. */
KEEP void escapes(long count)
{
	printf("escapes count=%ld\n", count);
	fill(&count);

	long local = count;

	fill(&local);
	printf("filled local=%ld\n", local); /* at filled */
}

KEEP void show(const char *name, int index, int total)
{
	printf("%s index=%d total=%d\n", name, index, total);
}

KEEP int sum(const int *numbers, int count)
{
	int total = 0;

	for (int index = 0; index < count; index++) {
		total += numbers[index];
		show("loop", index, total); /* at loop */
	}
	return total;
}

/* Far from its callers, since QEMU's s390x cannot single-step a branch that stays on its page. */
KEEP __attribute__((section(".far"), aligned(16384))) void show_scale(int amount, int factor)
{
	printf("scale amount=%d factor=%d\n", amount, factor);
}

static inline __attribute__((always_inline)) int scale(int amount, int factor)
{
	show_scale(amount, factor);
	int scaled = amount * factor + (int)served;

	printf("scaled scaled=%d\n", scaled); /* at scaled */
	return scaled;
}

KEEP int scale_twice(int amount)
{
	return scale(amount, 3) + scale(amount + 1, -2);
}

KEEP int scale_in_loop(int amount)
{
	int total = 0;

#pragma GCC unroll 1
	for (int i = 0; i < amount; i++)
		total += scale(total & 15, amount);
	return total;
}

/* Called with a constant, which GCC compiles into a copy with other parameters. */
static __attribute__((noinline)) void cloned(int constant, const struct peer *peer, int varying)
{
	printf("cloned varying=%d arg3=%d\n", varying, varying);
	served += peer->port > constant;
}

KEEP void step_read(int size)
{
	printf("step_read size=%d\n", size);
}

KEEP void step_write(int size)
{
	printf("step_write size=%d\n", size);
}

KEEP void forgets(long used, long forgotten)
{
	served += forgotten;
	fill(&served);
	printf("forgets used=%ld\n", used); /* at forgets */
}

KEEP void sell(struct request *request, int64_t price)
{
	/* Only while a probe has raised the semaphore. */
	if (shop_sale_semaphore) {
		STAP_PROBE5(shop, sale, request->id, price, request->via.port, -7, request->path);
		printf("shop_sale arg1=%d arg2=%" PRId64 " arg3=%u arg4=-7 path=%s\n", request->id,
		       price, request->via.port, request->path);
	}
}

int main(int argc, char **argv)
{
	int seed = argc > 1 ? atoi(argv[1]) : 5, numbers[] = {seed, -20, 300, seed * seed};
	struct peer peer = {(uint16_t)(40000 + seed), "unused"};

	for (int round = seed; round < seed + 2 * argc; round++) {
		struct request request = {.id = -round,
					  .offset = -INT64_C(0x123456789) * round,
					  .path = round % 2 ? "/odd" : "/even",
					  .peer = &peer,
					  .via = {(uint16_t)(65000 + round), "gateway"},
					  .grid = {{1, 2, 3}, {4, 5, (short)(-round)}},
					  .kind = (unsigned)round % 8,
					  .level = round % 2 ? -round : round,
					  .tag = 0x01020304u * (unsigned)round,
					  .colour = round % 2 ? RED : GREEN};

		served += handle(&request, 1000 * round, round % 2 ? "GET" : "PUT");
		served += (int)many((signed char)-round, request.offset, (short)(-300 * round),
				    round, 4000000000u + (unsigned)round, round % 2,
				    UINT64_MAX - (unsigned)round, -round, -70000L * round,
				    (short)-round, request.offset * 3);
		words(round, 2, 3, 4, 5, 6, 7, 8, round * 9, argv[0]);
		by_value((struct pair){-round, -2 * round}, (struct large){{1, 2, 3, -round, 5}},
			 round);
		served &= 0xff;
		escapes(round);
		served += sum(numbers, argc + 2) + scale_twice(round) + scale_in_loop(argc + 1);
		served &= 0xff;
		cloned(80, &peer, round);
		step_read(round);
		step_write(-round);
		forgets(round, argc);
		sell(&request, request.offset);
	}
	STAP_PROBE(shop, closed);
	printf("shop_closed\n");
	return 0;
}

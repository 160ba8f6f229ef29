/* Works for half a second under DEPTH frames of about 100 bytes each. */
#include <stdlib.h>

#include "turns.h"

static volatile unsigned sink;
static struct turns turns;

static __attribute__((noinline)) void bottom(void)
{
	for (unsigned i = 0; i < 200000; i++)
		sink += i;
}

static __attribute__((noinline)) void descend(long depth) /* NOLINT(misc-no-recursion) */
{
	volatile char room[80];

	room[0] = 1;
	if (depth > 1)
		descend(depth - 1);
	while (depth == 1 && turns_remain(&turns))
		bottom();
	sink += (unsigned)room[0];
}

int main(int argc, char **argv)
{
	turns = turns_for(500);
	descend(argc > 1 ? strtol(argv[1], NULL, 10) : 1);
	return 0;
}

/* Keeps its argument on the stack, at every alignment, and in registers while it works. */
#include <stdint.h>
#include <string.h>

#include "turns.h"

static __attribute__((noinline)) uint64_t check_password(const char *typed)
{
	volatile char copies[8][41] = {{0}};
	uint64_t first, sum = 0;

	memcpy(&first, typed, sizeof(first));
	for (int copy = 0; copy < 8; copy++) {
		for (size_t i = 0; i < 40 && typed[i]; i++)
			copies[copy][i] = typed[i];
	}
	for (unsigned i = 0; i < 50000; i++)
		sum = (sum ^ first) + (uint8_t)copies[i % 8][i % 41];
	return sum;
}

static volatile uint64_t total;

int main(int argc, char **argv)
{
	for (struct turns turns = turns_for(300); argc > 1 && turns_remain(&turns);)
		total += check_password(argv[1]);
	return 0;
}

// Prints each weight with its call chain or, given an argument, spins by the weights for ever.
#include <cstdio>
#include <execinfo.h>

#include "shared.h"

static bool spins;

__attribute__((noinline)) void work(int weight)
{
	void *chain[16];

	for (int i = 0; spins && i < weight * 1000; i++)
		returns = returns + 1;
	if (spins)
		return;
	std::printf("%d", weight);
	for (int i = 0, count = backtrace(chain, 16); i < count; i++)
		std::printf(" %p", chain[i]);
	std::puts("");
}

int main(int argc, char **)
{
	auto first = []() __attribute__((always_inline))
	{
		work(10);
	};
	auto second = []() __attribute__((always_inline))
	{
		work(20);
	};

	spins = argc > 1;
	do {
		first();
		second();
		first();
		common();
		run_disk();
		run_net();
	} while (spins);
}

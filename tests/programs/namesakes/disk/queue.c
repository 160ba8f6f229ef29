#include "../shared.h"

__attribute__((noinline)) static void process(void)
{
	work(100);
	returns++;
}

void run_disk(void)
{
	process();
	common();
	common_copy();
	returns++;
}

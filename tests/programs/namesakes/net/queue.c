#include "../shared.h"

__attribute__((noinline)) static void process(void)
{
	work(200);
	returns++;
}

void run_net(void)
{
	process();
	common();
	common_copy();
	returns++;
}

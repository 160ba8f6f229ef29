/* A library for hard_stacks.c. Two builds with different WORK names load at one address. */
#ifndef WORK
#define WORK first_work
#endif

static volatile unsigned long sink;

__attribute__((noinline)) static void WORK(void)
{
	for (int i = 0; i < 50000; i++)
		sink++;
}

void plugin_main(void)
{
	WORK();
	sink++;
}

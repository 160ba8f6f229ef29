/* A function with "start" in its name loses its return address, as after a buffer overflow. */
#include <stdint.h>
#include <time.h>
#include <unistd.h>

static volatile unsigned long sink;

__attribute__((noinline)) void restart_job(void)
{
	/* The word after the saved frame pointer, on x86 and arm64. */
	((volatile uintptr_t *)__builtin_frame_address(0))[1] = 0;
	while (clock() < CLOCKS_PER_SEC / 10)
		for (int i = 0; i < 1000000; i++)
			sink++;
	_exit(0);
}

int main(void)
{
	restart_job();
	return 1;
}

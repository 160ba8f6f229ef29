/* Sleeps COUNT times for a millisecond, so that its timers expire while it is off the CPU. */
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	for (long count = argc > 1 ? strtol(argv[1], NULL, 10) : 0; count > 0; count--)
		usleep(1000);
	return 0;
}

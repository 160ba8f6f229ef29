/*
 * Writes "marker N cpu C" for N from 0 to COUNT - 1, moving among all the CPUs that it may use.
 *
 *     markers COUNT [PAUSE_MICROSECONDS [FILE]]
 */
#include <err.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define MARKERS_PER_VISIT 25

static int move_to_next_cpu(const cpu_set_t *allowed, int cpu)
{
	cpu_set_t only;

	do
		cpu = (cpu + 1) % CPU_SETSIZE;
	while (!CPU_ISSET(cpu, allowed));
	CPU_ZERO(&only);
	CPU_SET(cpu, &only);
	if (sched_setaffinity(0, sizeof(only), &only) != 0)
		err(EXIT_FAILURE, "cannot move to CPU %d", cpu);
	return cpu;
}

int main(int argc, char **argv)
{
	if (argc < 2)
		errx(2, "usage: markers COUNT [PAUSE_MICROSECONDS [FILE]]");

	long count = strtol(argv[1], NULL, 10);
	long pause = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
	const char *path = argc > 3 ? argv[3] : "/sys/kernel/tracing/trace_marker";
	int fd = open(path, O_WRONLY);
	int cpu = -1;
	cpu_set_t allowed;

	if (fd < 0 || sched_getaffinity(0, sizeof(allowed), &allowed) != 0)
		err(EXIT_FAILURE, "%s", path);
	for (long number = 0; number < count; number++) {
		char text[64];

		if (number % MARKERS_PER_VISIT == 0)
			cpu = move_to_next_cpu(&allowed, cpu);
		/* The kernel refuses a marker that does not fit, and counts it as lost. */
		if (write(fd, text,
			  snprintf(text, sizeof(text), "marker %ld cpu %d", number, cpu)) < 0 &&
		    number == 0)
			err(EXIT_FAILURE, "%s", path);
		if (pause > 0)
			usleep(pause);
	}
	return 0;
}

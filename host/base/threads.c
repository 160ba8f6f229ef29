#include "host/base/threads.h"

#include <sched.h>

#include "common/util.h"
#include "host/base/quantity.h"

size_t threads_allowed(void)
{
	const char *setting = getenv("TRACEWIRE_THREADS");
	uint64_t threads = 1;
	cpu_set_t cpus;

	if (!(setting && parse_count(setting, &threads)) &&
	    sched_getaffinity(0, sizeof(cpus), &cpus) == 0)
		threads = (uint64_t)CPU_COUNT(&cpus);
	return MAX(threads, 1);
}

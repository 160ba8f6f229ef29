#include "host/analyses/schedule/priority.h"

#include <sched.h>

/* Events give only the number. `record --latency` asks the target for the rest. */
static const char *realtime_policy(const struct target *target, int tid, int level)
{
	const char *name = "RT";

	vector_for_each(file, &target->kernel_files) {
		struct cursor said = cursor_over((*file)->contents, LITTLE_ENDIAN_ORDER);

		if ((*file)->about.kind != tw_KernelFile_Kind_POLICY ||
		    (int)cursor_u32(&said) != tid)
			continue;
		uint32_t policy = cursor_u32(&said);

		if ((int)cursor_u32(&said) == level && (policy == SCHED_FIFO || policy == SCHED_RR))
			name = policy == SCHED_FIFO ? "FIFO" : "RR";
	}
	return name;
}

struct policy policy_of(const struct target *target, int tid, int priority)
{
	if (priority == PRIORITY_UNKNOWN)
		return (struct policy){0};
	if (priority == PRIORITY_DEADLINE)
		return (struct policy){"deadline", 0};
	if (!priority_is_realtime(priority))
		return (struct policy){"normal", PRIORITY_NICE_0 - priority};
	int level = priority - PRIORITY_REALTIME;

	return (struct policy){realtime_policy(target, tid, level), level};
}

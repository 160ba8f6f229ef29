/* perf's names for its generic counters, to and from their attributes. */
#pragma once

#include "common/wire.pb.h"
#include "host/base/buffer.h"

/* The request number of the counter whose running time is the traced tasks' time on each CPU. */
enum {
	PRESENCE_REQUEST = 0
};

/* What sysfs says of a PMU's event. All zero is a plain count. */
struct counter_traits {
	double scale; /* units for each count */
	char unit[16];
	bool is_shared; /* by several CPUs, so that it cannot follow a task */
};

/* Sets the type and config for a name such as cycles, LLC-load-misses or r01c2. */
bool counter_lookup(const char *name, tw_PerfAttr *attr);
/* perf's usual name for a counter, for a file that names none. */
void counter_name(const tw_PerfAttr *attr, char *name, size_t size);
/* Appends the generic counters' names, each ending in NUL. Short forms are left out. */
void counter_names(struct buffer *names);
/* The kernel runs these two from a timer, so they tick on any target. */
bool counter_is_clock(const tw_PerfAttr *attr);

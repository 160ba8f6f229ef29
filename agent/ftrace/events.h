#pragma once

/* Matches the request's patterns against the kernel's tracepoints, and turns those on. */

#include "agent/ftrace/trigger.h"
#include "agent/perf/perf.h"

struct events {
	struct instances *instances;
	struct perf *perf;
	struct triggers triggers;
	char marker_path[400];
	bool filters_tasks;	     /* FOR_SCOPE holds events that belong to tasks */
	bool follows_kernel_threads; /* and events that those may cause on a task's behalf */
	char *others_filter;	     /* see reach.h */
};

/* Tracepoints that need a stack are handed to `perf`. */
bool events_enable(struct events *events, struct instances *instances, struct perf *perf,
		   tw_Failure *failure);
/* Once the scope's processes are known. */
bool events_filter_tasks(const struct events *events, struct instances *instances,
			 tw_Failure *failure);
void events_free(struct events *events);
/* Of one system, or with NULL of all. */
void events_send_formats(const struct instances *instances, const char *system);

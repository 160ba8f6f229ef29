#pragma once

/* Sets up the function and function-graph tracers. */

#include "agent/ftrace/instances.h"

struct tracer {
	struct instances *instances;
	struct buffer *traced, *call_sites; /* NULL where no tracer runs */
};

bool tracer_configure(struct tracer *tracer, struct instances *instances,
		      const struct request_item *item, tw_Failure *failure);
/* Once the scope's processes are known. */
bool tracer_attach(struct tracer *tracer, const tw_SetTracer *wanted, tw_Failure *failure);

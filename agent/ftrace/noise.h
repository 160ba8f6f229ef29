#pragma once

/* Starts the timerlat, osnoise or hwlat tracer, whose settings are global. */

#include "agent/ftrace/instances.h"

/* `item` is a SetTracer with `noise` set. */
bool noise_tracer_start(struct instances *instances, const struct request_item *item,
			tw_Failure *failure);

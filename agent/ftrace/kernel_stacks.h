#pragma once

/*
 * On 32-bit ARM, perf's walk of the kernel's stack from a tracepoint finds no caller. ftrace's
 * does, so the event is recorded once more in an instance that takes stacks, and the host joins
 * them.
 */

#include "agent/ftrace/instances.h"

/* Call it before the event is enabled elsewhere, so that each stack precedes its sample. */
bool kernel_stacks_enable(struct instances *instances, const char *system, const char *name,
			  const tw_AddTracepoint *wanted, tw_Failure *failure);

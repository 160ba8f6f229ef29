#pragma once

/* Whose events and calls an instance records, through ftrace's lists of tasks. */

#include "agent/ftrace/instances.h"

/* Limits events or functions (`kind` is "event" or "function") to the scope's tasks. */
bool instance_filter_tasks(struct instances *instances, const struct buffer *buffer,
			   const char *kind, tw_Failure *failure);
/* Lets their events through that filter too, also of the threads that start later. */
bool instance_add_kernel_threads(const struct buffer *buffer, tw_Failure *failure);

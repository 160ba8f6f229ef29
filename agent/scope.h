#pragma once

/* Turns a request into the tasks and CPUs that a session records. */

#include "agent/request.h"
#include "agent/target/processes.h"
#include "common/cpuset.h"

/* Whom and where a session records, as its readers need to know. */
struct scope {
	const struct request *request;
	const tw_Start *start;
	tw_Target target;
	uint64_t id;
	bool system_wide;
	struct ids pids; /* the attached processes, or the command */
	bool is_command; /* `pids` is the command, which has not called exec yet */
	struct cpuset possible, online;
	struct cpuset cpus; /* the possible ones that were asked for */
	size_t buffer_size; /* per CPU */
	/* To resize ftrace's buffers the kernel waits for a worker on each CPU, isolated or not. */
	bool keeps_ftrace_size;
	/* The agent and a local host, which would mostly record their own reading of the trace. */
	struct ids excluded;
	uint64_t stopped_at; /* 0 while recording */
};

/* Needs scope_close even when it fails. */
bool scope_open(struct scope *scope, const struct request *request, tw_Failure *failure);
void scope_close(struct scope *scope);
/* The largest buffer that each CPU can have now, without starving the target's programs. */
size_t scope_affordable_buffer(const struct scope *scope);
/* Whether it is attached to processes, and all of them have ended. */
bool scope_has_ended(const struct scope *scope);

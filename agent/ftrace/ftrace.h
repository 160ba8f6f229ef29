#pragma once

/* A session's tracepoints, probes, markers and function tracers, and the reading of their buffers.
 */

#include "agent/ftrace/trigger.h"
#include "agent/perf/perf.h"

struct ftrace;

/* Sets *ftrace even when it fails. Tracepoints that need a stack are handed to `perf`. */
bool ftrace_open(struct ftrace **ftrace, const struct scope *scope, struct perf *perf,
		 tw_Failure *failure);
/* The file that a command should write its markers to, or NULL. */
const char *ftrace_marker_path(const struct ftrace *ftrace);
/* Once the scope's processes are known. */
bool ftrace_attach(struct ftrace *ftrace, tw_Failure *failure);
void ftrace_start(struct ftrace *ftrace);
void ftrace_stop(struct ftrace *ftrace);
void ftrace_add_cpu(struct ftrace *ftrace, int cpu);

/* Returns how many entries it filled, and may bring `due` forward. */
size_t ftrace_watch(struct ftrace *ftrace, struct pollfd *watched, uint64_t *due);
void ftrace_collect_woken(struct ftrace *ftrace, const struct pollfd *watched);
/* Reads every buffer through `time` at least. */
void ftrace_collect(struct ftrace *ftrace, uint64_t time);
void ftrace_send_names(const struct ftrace *ftrace);
/* After the last collection: the losses not yet told, and the names. */
void ftrace_finish(struct ftrace *ftrace);
/* Closes the descriptors. The undo log does the rest. */
void ftrace_free(struct ftrace *ftrace);

struct triggers *ftrace_triggers(struct ftrace *ftrace);

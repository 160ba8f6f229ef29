#pragma once

/* A session's perf events: samples, counters, and the tracking of names and maps. */

#include <poll.h>

#include "agent/perf/mender.h"

/* The most entries that perf_watch fills for each CPU. */
#define PERF_WATCHED_PER_CPU (PERF_RINGS_PER_CPU * (1 + MENDS_STACKS))

struct perf;

struct perf *perf_new(const struct scope *scope);
/* Before perf_open. */
bool perf_add_tracepoint(struct perf *perf, const tw_AddTracepoint *wanted, uint64_t id,
			 const char *name);
/* Before perf_open, for the counter that came at this place among the request's. */
void perf_set_counter_config(struct perf *perf, size_t index, uint64_t config);
/* Tracking runs from here on. With `all_names`, it covers the whole system's task names. */
bool perf_open(struct perf *perf, bool all_names, tw_Failure *failure);
bool perf_has_samples(const struct perf *perf);
void perf_start(struct perf *perf);
void perf_stop(struct perf *perf);
void perf_add_cpu(struct perf *perf, int cpu);

/* Returns how many entries it filled, and may bring `due` forward. */
size_t perf_watch(struct perf *perf, struct pollfd *watched, uint64_t *due);
void perf_collect_woken(struct perf *perf, const struct pollfd *watched);
void perf_collect(struct perf *perf);
void perf_read_counters(struct perf *perf, uint64_t time);
/* After the last collection: the losses not yet told, and the final counts. */
void perf_finish(struct perf *perf);
void perf_free(struct perf *perf);

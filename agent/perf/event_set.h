#pragma once

/* A session's perf events, opened for each thread and CPU, and the rings that they write to. */

#include "agent/perf/ring.h"
#include "agent/scope.h"

struct event {
	tw_PerfEvent about;
	char *filter;
	const char *cpus; /* belongs to the request */
	bool in_group, read, optional, fallback;
	bool crashes;	 /* see AddTracepoint */
	bool everywhere; /* system-wide even if the session is not */
	bool settled;	 /* it has been opened once, and announced */
	bool missing;
	bool lacks_a_cpu; /* and the host has been told */
	bool takes_second_dumps;
};

/* An event, opened for one thread or one CPU or both. */
struct descriptor {
	uint64_t id;
	int fd; /* -1 once its thread has ended */
	int tid, cpu;
	uint32_t event;
	uint32_t group_size; /* 0 unless it leads */
	bool awaits_ring;    /* until its CPU comes online */
};

enum ring_kind {
	RING_TRACKING,
	RING_SAMPLES,
	PERF_RINGS_PER_CPU
};

struct event_set {
	const struct scope *scope;
	struct event *events;
	struct descriptor *descriptors; /* the kernel hands ids out in rising order */
	size_t event_count, descriptor_count;
	uint32_t announced;
	struct ring (*rings)[PERF_RINGS_PER_CPU];
	size_t ring_sizes[PERF_RINGS_PER_CPU];
	int cpu_limit;
	bool is_private; /* the agent's own: the host hears nothing of it, and it takes no less */
	bool running;
	bool following; /* new threads, as the kernel would not let a sampled group be inherited */
};

static inline bool event_is_sampled(const struct event *event)
{
	return event->about.attr.sample_period;
}

/* False without memory. Releasing closes everything, and leaves `events` to their owner. */
bool event_set_prepare(struct event_set *set, const struct scope *scope);
void event_set_release(struct event_set *set);
bool event_set_open_all(struct event_set *set, tw_Failure *failure);
void event_set_start(struct event_set *set);
void event_set_stop(struct event_set *set);
/* Each is true if anything was opened late, and may have missed something. */
bool event_set_open_on_cpu(struct event_set *set, int cpu);
bool event_set_follow_thread(struct event_set *set, int tid);
void event_set_close_thread(struct event_set *set, int tid);
/* Forgets closed descriptors. Call when their samples have been read. */
void event_set_sweep(struct event_set *set);
const struct event *event_set_by_id(const struct event_set *set, uint64_t id);

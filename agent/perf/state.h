#pragma once

#include "agent/perf/perf.h"
#include "agent/perf/ring.h"
#include "common/sample_pack.h"

/* Shared by the files of this folder. */

struct event {
	tw_PerfEvent about;
	char *filter;
	const char *cpus; /* belongs to the request */
	bool in_group, read, optional, fallback;
	bool everywhere; /* system-wide even if the session is not */
	bool settled;	 /* it has been opened once, and announced */
	bool missing;
};

/* An event, opened for one thread or one CPU or both. */
struct descriptor {
	uint64_t id;
	int fd; /* -1 once its thread has ended */
	int tid, cpu;
	uint32_t event;
	uint32_t group_size; /* 0 unless it leads */
};

enum ring_kind {
	RING_TRACKING,
	RING_SAMPLES
};

struct perf {
	const struct scope *scope;
	struct event *events;
	struct descriptor *descriptors; /* the kernel hands ids out in rising order */
	size_t event_count, descriptor_count;
	uint32_t announced;
	struct ring (*rings)[PERF_RINGS_PER_CPU];
	size_t affordable_ring;
	int cpu_limit;
	bool running;
	/* The kernel would not let a sampled group be inherited, so new threads are followed here.
	 */
	bool following;
	unsigned stack_pointer_index; /* among the registers of a sample */
	struct sample_packer *packer;
	unsigned packer_key;
	uint64_t tracking_rests_until;
};

static inline bool event_is_sampled(const struct event *event)
{
	return event->about.attr.sample_period;
}

/* events.c */
bool events_open_all(struct perf *perf, tw_Failure *failure);
/* Each is true if anything was opened late, and may have missed something. */
bool events_open_on_cpu(struct perf *perf, int cpu);
bool events_follow_thread(struct perf *perf, int tid);
void events_close_thread(struct perf *perf, int tid);
/* Forgets closed descriptors. Call when their samples have been read. */
void events_sweep(struct perf *perf);
void events_close_all(struct perf *perf);
const struct event *events_by_id(const struct perf *perf, uint64_t id);

/* records.c */
void records_send(struct perf *perf, int cpu, enum ring_kind kind);
void records_send_last_loss(struct perf *perf, int cpu, enum ring_kind kind);

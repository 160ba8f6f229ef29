/* Perfetto takes kernel events in bundles, each of one CPU, and sorts them by time itself. */
#pragma once

#include "host/exports/perfetto/tracks.h"

struct waking {
	uint64_t time;
	int waker; /* the thread that was on the CPU */
	int tid, priority, target_cpu;
	struct bytes comm;
	uint8_t flags; /* the event's common_flags */
};

/* An open FtraceEvent. Its own fields go to `out` until bundle_end_event. */
struct bundled_event {
	struct bundle *bundle;
	struct buffer *out;
	size_t event, fields;
};

struct bundle *bundle_of(struct writer *writer, struct target_tracks *tracks, int cpu);
/* `tag` is its kind's field of FtraceEvent. */
struct bundled_event bundle_begin_event(struct bundle *bundle, uint64_t time, int tid,
					uint32_t tag);
void bundle_end_event(struct bundled_event open);
/* Call for each sched_switch that is added. */
void bundle_note_switch(struct bundle *bundle, int next_tid);
/* For the CPU's latest event. Where it can, it takes the one form whose flags Perfetto reads. */
void bundle_add_waking(struct bundle *bundle, const struct waking *waking);
/* Of any time and any waker. Perfetto cannot tell from it that an interrupt was the waker. */
void bundle_add_plain_waking(struct bundle *bundle, const struct waking *waking);
void bundle_add_loss(struct bundle *bundle);
/* Writes and frees all of the machine's. */
void bundles_finish(struct target_tracks *tracks);

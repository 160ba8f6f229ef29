/* The ftrace events that Perfetto itself understands, and draws on its per-CPU tracks. */
#pragma once

#include "host/exports/perfetto/tracks.h"

enum {
	MAX_KERNEL_EVENT_FIELDS = 7
};

struct kernel_event {
	uint32_t tag; /* 0: not one of them */
	const struct field *fields[MAX_KERNEL_EVENT_FIELDS];
};

struct kernel_event kernel_event_bind(const struct event *event);
/*
 * False if this record is better shown as an instant. A wake-up that `begins_wait` is also written
 * as a sched_waking, the only kind that Perfetto acts on.
 */
bool kernel_event_add(struct writer *writer, struct target_tracks *tracks,
		      const struct kernel_event *kind, const struct record *record,
		      bool begins_wait);

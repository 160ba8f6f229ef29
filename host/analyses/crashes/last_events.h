/* Keeps each thread's latest events: those that it caused, and those that woke or signalled it. */
#pragma once

#include "host/model/record.h"

enum {
	LAST_EVENT_COUNT = 8
};

/* A record without its stack, which owns its payload. */
struct kept_event {
	struct record record;
	struct buffer payload;
};

struct thread_events {
	struct kept_event ring[LAST_EVENT_COUNT];
	uint64_t count; /* ever added */
	bool is_recent;
};

/* Of any number of targets. All zero is empty. */
struct last_events {
	struct map threads;
	size_t survivors; /* of the last sweep */
};

/* `subject` is the thread that the event is about, or 0. */
void last_events_add(struct last_events *last, const struct record *record, int subject);
/* The caller frees the result. Never NULL. */
struct thread_events *last_events_take(struct last_events *last, const struct target *target,
				       int tid);
void last_events_free(struct last_events *last);

/* Oldest first; NULL past the last. */
const struct record *thread_events_at(const struct thread_events *events, size_t index);
void thread_events_free(void *pointer);

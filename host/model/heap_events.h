/* Turns the calls that the heap library reported into the events of the system "heap". */
#pragma once

#include "common/heap_calls.h"
#include "common/perf_record.h"
#include "host/model/record.h"

#define HEAP_START_EVENT "heap:heap_start"
#define HEAP_ALLOC_EVENT "heap:heap_alloc"
#define HEAP_FREE_EVENT "heap:heap_free"
#define HEAP_EXIT_EVENT "heap:heap_exit"

struct heap_events;
/* Where the calls of one HeapCalls message come from. */
struct heap_source;

/* Defines the events. */
struct heap_events *heap_events_new(struct target *target, const tw_PreloadHeap *settings);
void heap_events_free(struct heap_events *events);
/* From here on, the processes that descend from this one are expected to report. */
void heap_events_follow(struct heap_events *events, int pid);

/* NULL if the message makes no sense. The result lives as long as the timeline. */
const struct heap_source *heap_events_source(struct heap_events *events, const tw_HeapCalls *about);
/* Steps over a call, and from the time of the one before, or 0, to its own. False if damaged. */
bool heap_call_skip(struct cursor *calls, uint64_t *time);
/* For every such call, in the order of their times. The record is valid until the next. */
void heap_events_fill(struct heap_events *events, const struct heap_source *source,
		      const uint8_t *coded, struct record *record);
/* For a comm, fork or exit record, before it takes effect. True if that ends a program. */
bool heap_events_fill_exit(struct heap_events *events, const struct perf_record *task,
			   struct record *record);

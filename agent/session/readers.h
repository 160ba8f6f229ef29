#pragma once

/* The kernel's two kinds of buffer as one: opened, started, read and stopped together. */

#include "agent/ftrace/ftrace.h"
#include "agent/heap/heap.h"
#include "agent/perf/perf.h"
#include "agent/target/hotplug.h"
#include "config.h"

struct readers {
	struct scope *scope;
	struct ftrace *ftrace;
	struct perf *perf;
	struct heap *heap;
	struct hotplug hotplug;
	size_t perf_watched; /* how many of the entries of readers_watch are perf's */
};

/* These let the compiler drop what was not configured. */
#define HAS_FTRACE(readers) (CONFIG_FTRACE && (readers)->ftrace)
#define HAS_HEAP(readers) (CONFIG_HEAP && (readers)->heap)
#define HAS_PERF(readers) (CONFIG_PERF && (readers)->perf)

bool readers_need_ftrace(const struct scope *scope);
/* Needs readers_close even when it fails. */
bool readers_open(struct readers *readers, struct scope *scope, tw_Failure *failure);
/* Once the scope's processes are known. */
bool readers_attach(struct readers *readers, tw_Failure *failure);
/* False if they only count. */
bool readers_have_records(const struct readers *readers);
void readers_start(struct readers *readers);
/* Sets the scope's stopped_at, once. */
void readers_stop(struct readers *readers);

/* The most entries that readers_watch fills. */
size_t readers_watch_limit(const struct scope *scope);
/* Returns how many entries it filled, and may bring `due` forward. */
size_t readers_watch(struct readers *readers, struct pollfd *watched, uint64_t *due);
void readers_collect_woken(struct readers *readers, const struct pollfd *watched);
/* Reads every buffer, through `now` at least. */
void readers_collect(struct readers *readers, uint64_t now);
/* Tells the host of CPUs that came or went, and records the new ones. */
void readers_follow_cpus(struct readers *readers, uint64_t now);
/* After the stop: the rest of the buffers, the last losses and the final counts. */
void readers_finish(struct readers *readers);
void readers_close(struct readers *readers);

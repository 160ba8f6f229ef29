/*
 * Holds a flight recorder's names and maps back until a window needs them. It may wait for days, so
 * those of processes that ended before any window can begin are dropped.
 */
#pragma once

#include "host/capture/link/connection.h"
#include "host/capture/writer/census.h"

/* All zero but the census's byte order is empty. */
struct held_tracking {
	struct census census;
	struct frame_queue frames;
	size_t pruned_size;
};

/* `reach` is how long before the target's latest fork or exit a window may begin. */
void held_tracking_add(struct held_tracking *held, const struct frame *frame, uint64_t reach);
/* Oldest first, each valid until the next call. */
bool held_tracking_take(struct held_tracking *held, struct frame *frame);
void held_tracking_free(struct held_tracking *held);

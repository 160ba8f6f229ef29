#pragma once

/* Finds how much of the calling thread's stack can be read, and which pieces of it have changed. */

#include "agent/heap/preload/libc.h"
#include "agent/heap/rings.h"

/* Whole pieces of a stack. */
struct window {
	uintptr_t start, end;
	bool is_cut;
	bool is_foreign; /* a fiber's or a signal handler's, whose end is not known */
};

/* What the agent was last told of a lane. All zero is new. */
struct sent_lane {
	uintptr_t start, end;
	_Alignas(HEAP_PIECE_SIZE) uint8_t bytes[HEAP_LANE_SIZE];
};

struct window stack_window(uintptr_t stack_pointer, size_t largest);
/*
 * Writes the pieces that differ from the lane, and returns how many. `scratch` has the size of a
 * lane. A foreign window may become shorter.
 */
size_t stack_write_changes(struct window *window, struct sent_lane *lane, uint8_t *scratch,
			   struct heap_piece *out);

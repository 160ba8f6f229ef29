/* Why a stack ends where it does. */
#pragma once

#include <stdbool.h>

enum {
	DEFAULT_MAX_STACK = 127, /* as the kernel's own */
	/* The largest dump holds this many frames of 16 bytes, so the dump runs out first. */
	DEFAULT_MAX_DUMPED_STACK = 4096,
};

/* Resolved recordings store these numbers. */
enum stack_end {
	STACK_COMPLETE,
	STACK_MAX_STACK,
	STACK_DUMP_TOO_SMALL,
	STACK_NO_IMAGE,
	STACK_NO_UNWIND_INFO,
	STACK_BAD_UNWIND_INFO,
	STACK_GAP, /* it reaches the outermost frame, but lacks callers on the way */
	STACK_END_COUNT
};

static inline bool stack_reaches_outermost(enum stack_end end)
{
	return end == STACK_COMPLETE || end == STACK_GAP;
}

const char *stack_end_name(enum stack_end end);

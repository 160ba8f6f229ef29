#pragma once

#include "host/images/images.h"
#include "host/model/record.h"

enum {
	DEFAULT_MAX_STACK = 127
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

/* Innermost first, kernel frames before user frames. */
struct stack {
	const struct stack_frame *const *frames;
	size_t count;
	enum stack_end end;
};

static inline bool stack_reaches_outermost(enum stack_end end)
{
	return end == STACK_COMPLETE || end == STACK_GAP;
}

/* The function that the others of the chain are inlined into. */
static inline const struct stack_frame *real_frame(struct inline_chain chain)
{
	return chain.frames[chain.count - 1];
}

/* For one thread. */
struct unwinder;

/* max_stack, unless 0, lowers each event's own limit. */
struct unwinder *unwinder_new(struct images *images, unsigned max_stack);
/*
 * Valid until the next call. A sample recorded without a stack gives the frames at its address,
 * ending STACK_MAX_STACK; any other record without one gives no frames.
 */
struct stack unwinder_stack(struct unwinder *unwinder, const struct record *record);
/* Tells on stderr how many stacks ended early, why, and which option or file would fix it. */
void unwinder_summarize(struct unwinder *unwinder);
void unwinder_free(struct unwinder *unwinder);

const char *stack_end_name(enum stack_end end);

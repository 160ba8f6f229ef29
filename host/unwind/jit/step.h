/* Gets from a frame of generated code to its caller's, and tells when that may skip callers. */
#pragma once

#include "host/images/jit_process.h"
#include "host/unwind/frame_state.h"

/* How far a step by the frame pointer is to be trusted. Each includes the doubts before it. */
enum __attribute__((packed)) frame_doubt {
	DOUBT_NONE,
	DOUBT_RUNTIME,	/* the runtime may not keep frame pointers */
	DOUBT_EPILOGUE, /* the frame may have just been taken down, or be about to be made */
	DOUBT_PROLOGUE, /* it may be half made */
	DOUBT_CERTAIN,	/* the frame pointer is a caller's, and nothing better is known */
};

/* Keeps the rules that have been made. All zero is empty. */
struct jit_rules {
	struct interner distinct;
	struct arena arena;
};

/* Replaces the architecture's rule by the frame pointer, if anything better is known. */
enum frame_doubt jit_step_at(struct jit_rules *rules, struct jit_view view, const struct arch *arch,
			     uint64_t address, bool interrupted, const struct rule **chosen);
/* Whether the stack shows a caller that the step from this frame would skip. */
bool jit_step_skips_callers(struct jit_view view, const struct frame_state *state,
			    enum frame_doubt doubt);
void jit_rules_free(struct jit_rules *rules);

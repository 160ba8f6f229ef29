/*
 * Steps out of a Go function that may have switched stacks, by what a second dump holds of the
 * other stack and of the runtime's notes. A step counts only if it arrives at a call of that
 * function.
 */
#pragma once

#include "host/unwind/user_walk.h"

/* How far one walk has come through callbacks from C. All zero at its start. */
struct go_stacks {
	uint64_t system_sp;    /* where the next stretch of the system stack begins */
	uint64_t goroutine_sp; /* and that of the goroutine */
};

enum go_step {
	GO_STEP_UNKNOWN, /* the state is unchanged */
	GO_STEP_TO_CALLER,
	GO_STEP_TO_PROLOGUE, /* of a function that has yet to save its link register */
	GO_STEP_AT_ROOT,
};

/* From the walk's last address, which lies in its image, loaded `bias` above its own addresses. */
enum go_step go_step_across(struct go_stacks *stacks, struct frame_state *state,
			    struct user_walk *walk, uint64_t bias);

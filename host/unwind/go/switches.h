/*
 * Continues a stack where Go has switched from a goroutine's stack to another, which is all that
 * the dump holds: for its runtime, a signal, the vDSO or C code. The callers come from the kernel's
 * walk by frame pointers, checked and completed against the program's code.
 */
#pragma once

#include "host/images/images.h"
#include "host/unwind/user_walk.h"

/* For one thread. Set `images` and zero the rest. */
struct go_switches {
	struct images *images;
	VECTOR(struct code_address) addresses;
	VECTOR(uint64_t) chain;
	struct interner questions; /* about calls */
	VECTOR(struct go_found_calls {
		unsigned count;
		uint64_t return_address;
	})
	answers;
};

/*
 * Takes a walk of the record's dump, of any program, and extends it to at most `limit` addresses,
 * which are valid until the next call. It may then end STACK_GAP, or at OBSTACLE_GO_SWITCH.
 */
void go_switches_cross(struct go_switches *switches, const struct record *record,
		       struct user_walk *walk, size_t limit);
void go_switches_free(struct go_switches *switches);

/* Visits each instruction that can be reached from an address, without entering calls. */
#pragma once

#include "host/unwind/instructions.h"

/* Where an exploration pauses. */
enum sight {
	SIGHT_NOTHING_MORE,
	SIGHT_GOAL,
	SIGHT_RETURN,
	SIGHT_CALL, /* before it is made */
	SIGHT_LOST, /* the path goes on, but nobody can tell where */
};

struct explorer {
	struct path path; /* the one that has come to the last sight */
	/* An instruction to pause at, or with `goal_is_return` the end of a call. 0: none. */
	uint64_t goal;
	bool goal_is_return;
	bool from_start; /* of the function, so the path knows whether it has a frame */

	const struct code *code;
	unsigned depth; /* how many callers' explorers wait for this one */
	bool on_path, has_computed_goto;
	struct map visited;
	VECTOR(struct path) forks;
	/* These wait for all others, since a call may not return, and then anything follows it. */
	VECTOR(struct waiting_call {
		struct path path;
		uint64_t callee;
	})
	calls;
	size_t calls_done;
	VECTOR(struct path) labels; /* likely targets of computed gotos, which come last */
};

/* `code` gives the image. The address is odd in Thumb code. */
void explorer_begin(struct explorer *explorer, const struct arch *arch, const struct code *code,
		    uint64_t address);
enum sight explorer_next(struct explorer *explorer);
void explorer_free(struct explorer *explorer);

/* Applies the instruction at the path's address, but does not move on. Size 0: there is none. */
struct instruction decode_at(struct path *path, const struct image *image);
/* False only for a function that is sure not to return. `callee` may be 0 for an unknown one. */
bool may_return(const struct arch *arch, const struct code *code, uint64_t callee, unsigned depth);

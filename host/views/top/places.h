/* The recent weight of each place in the code, so that `top` can open a function into its lines. */
#pragma once

#include "host/analyses/profile/stack_tree.h"

struct place_weight {
	const struct stack_frame *frame; /* NULL for an unused entry */
	struct {
		/* `own` is `self` with that of the code that is inlined here. */
		uint64_t self, own, total;
	} growing, shown;
};

/* All zero is empty. */
struct place_weights {
	VECTOR(struct place_weight) by_frame;
	VECTOR(uint64_t) last_stack; /* by function: the latest that it was in */
	uint64_t stacks;
};

void place_weights_add(struct place_weights *places, struct stack stack, uint64_t weight);
/* Halves them. With `show`, they first replace what is shown. */
void place_weights_fade(struct place_weights *places, bool show);
void place_weights_free(struct place_weights *places);

/* Which function to open, and the labels that its rows get. */
struct opened_function {
	const struct target *target;
	const struct label *function; /* one of `functions` */
	struct labels *functions, *places;
	bool no_inline;
};

/* In no order. */
struct flat_rows place_weights_list(const struct place_weights *places,
				    const struct opened_function *opened);

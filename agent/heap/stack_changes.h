#pragma once

/* Filters the pieces of a stack that changed, and codes the words that still differ then. */

#include "agent/heap/rings.h"
#include "common/stack_filter.h"

enum {
	STACK_CHANGES_MAX_SIZE = 6 + HEAP_LANE_WORDS * (sizeof(uint16_t) + sizeof(uint64_t))
};

/* What the host has of one lane. All zero is new. */
struct lane {
	unsigned key; /* 1 more than the key frame since which the host has it */
	uint8_t sequence;
	uint64_t cache[1 << HEAP_CACHE_BITS];
	uint64_t words[HEAP_LANE_WORDS];
};

/* Writes the lane's number and its changes, and returns their end. `filter` may be NULL. */
uint8_t *stack_changes_code(struct lane *lane, const struct heap_stack *stack,
			    const struct heap_piece *pieces, struct stack_filter *filter,
			    uint8_t *out);

/* Adds up a profile by code address: what ran at each, and what was called from it. */
#pragma once

#include "host/analyses/profile/labels.h"

/* `self` ran there. `total` adds what ran in calls from there. */
struct cost {
	uint64_t self_samples, self, total_samples, total;
};

static inline void cost_add(struct cost *sum, struct cost more)
{
	*sum = (struct cost){sum->self_samples + more.self_samples, sum->self + more.self,
			     sum->total_samples + more.total_samples, sum->total + more.total};
}

struct hit {
	const struct measure *measure;
	struct inline_chain chain;
	struct cost cost;
};

/* All zero is empty. */
struct hits {
	struct labels labels; /* of every frame in a chain */
	VECTOR(struct hit *) all;
	struct map by_place;
	VECTOR(uint64_t) last_stacks; /* by label: the number of the last stack that had it */
	uint64_t stack_count;
	struct arena arena;
};

/* A weight_sink for struct hits. A function counts once in a stack, at its innermost frame. */
void hits_add(void *context, const struct weighted_stack *weighted);
void hits_free(struct hits *hits);

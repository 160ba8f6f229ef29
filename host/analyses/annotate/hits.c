#include "host/analyses/annotate/hits.h"

static struct hit *hit_of(struct hits *hits, const struct measure *measure,
			  struct inline_chain chain)
{
	uint64_t key = (uint64_t)measure->index << 32 | chain.frames[0]->id;
	struct hit *hit = map_get(&hits->by_place, key);

	if (!hit) {
		hit = arena_allocate(&hits->arena, sizeof(*hit));
		hit->measure = measure;
		map_put(&hits->by_place, key, hit);
		vector_push(&hits->all, hit);
	}
	/* A limit on the stack's depth may have cut the chain that came first. */
	if (chain.count > hit->chain.count) {
		hit->chain.frames =
			arena_copy(&hits->arena, chain.frames, chain.count * sizeof(void *));
		hit->chain.count = chain.count;
		for (size_t i = 0; i < chain.count; i++)
			labels_of_frame(&hits->labels, measure->target, chain.frames[i]);
	}
	return hit;
}

void hits_add(void *context, const struct weighted_stack *weighted)
{
	struct hits *hits = context;
	struct stack stack = weighted->stack;
	uint64_t samples = weighted->count ?: 1;

	hits->stack_count++;
	for (size_t first = 0, last = 0; last < stack.count; last++) {
		if (stack.frames[last]->inlined && last + 1 < stack.count)
			continue;
		const struct label *label = labels_of_frame(
			&hits->labels, weighted->measure->target, stack.frames[last]);
		struct inline_chain chain = {stack.frames + first, last + 1 - first};
		uint64_t *last_stack = vector_slot(&hits->last_stacks, label->plain->index);
		bool ran = first == 0 && !weighted->state;
		struct cost *cost = &hit_of(hits, weighted->measure, chain)->cost;

		if (*last_stack != hits->stack_count)
			cost_add(cost, (struct cost){ran * samples, ran * weighted->weight, samples,
						     weighted->weight});
		*last_stack = hits->stack_count;
		first = last + 1;
	}
}

void hits_free(struct hits *hits)
{
	labels_free(&hits->labels);
	vector_free(&hits->all);
	map_free(&hits->by_place, NULL);
	vector_free(&hits->last_stacks);
	arena_free(&hits->arena);
}

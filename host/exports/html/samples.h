/* Keeps every weighted stack with its time, for the page's flame graph. */
#pragma once

#include "host/analyses/profile/stack_tree.h"
#include "host/analyses/profile/weights.h"
#include "host/exports/html/payload.h"

/* All zero is empty. */
struct samples {
	struct labels labels;
	struct stack_tree tree; /* counts samples */
	struct interner stream_keys;
	VECTOR(const struct stream *) streams;
	struct buffer times, stream_numbers, weights;
	VECTOR(uint32_t) nodes;
	uint64_t first_time, last_time; /* microseconds */
};

/* A weight_sink, whose context is a struct samples. */
void samples_add(void *context, const struct weighted_stack *weighted);
void samples_write(struct samples *samples, const struct weigher *weigher, struct payload *payload);
void samples_free(struct samples *samples);

/* A queue that sorts its entries by time. */
#pragma once

#include "host/base/memory.h"

struct queue_entry {
	uint64_t time;
	const uint8_t *data;
	const void *subject;
	struct block *block; /* holds `data`; or NULL */
	int cpu;
	unsigned kind;
};

/* Puts entries that arrive as a few ordered runs in time order; equal times keep their order. */
struct sorted_queue {
	VECTOR(struct queue_entry) entries;
	size_t first, sorted_end;
	VECTOR(struct queue_entry) spare;
};

/* Makes all that was pushed onto `entries` available, from `first` on. */
void sorted_queue_settle(struct sorted_queue *queue);
void sorted_queue_free(struct sorted_queue *queue);

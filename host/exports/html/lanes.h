/* Keeps what each CPU did over time in a bounded number of slices, for the page's timeline. */
#pragma once

#include "host/analyses/schedule/schedule.h"
#include "host/exports/html/payload.h"

/* All zero is empty. */
struct lanes {
	struct map by_cpu;
	VECTOR(struct lane *) all;
	size_t slice_count;
	uint64_t resolution; /* neighbours that fit in this time are one slice */
};

/* Someone on a CPU. `who` indexes the page's list of names. */
void lanes_add(struct lanes *lanes, const struct target *target, int cpu, uint64_t from,
	       uint64_t to, uint32_t who);
/* Writes the lanes of this target as JSON objects, and their slices. */
void lanes_write(const struct lanes *lanes, const struct target *target, struct payload *payload);
void lanes_free(struct lanes *lanes);

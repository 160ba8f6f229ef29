/* Reads one CPU's pages of one instance, a run at a time. */
#pragma once

#include "host/sources/tracedat/layout.h"

struct lane {
	const struct extent *extent;
	size_t page_size;
	struct cursor rest; /* after the run */
	/* The next run; empty at the end. */
	struct bytes pages;
	struct block *block;
	uint64_t time;
};

void lane_open(struct lane *lane, struct tracedat *file, const struct extent *extent);
/* Releases the run and loads the next. */
void lane_advance(struct lane *lane, struct tracedat *file);
/* Passes over runs that end before this time on the common clock. */
void lane_skip_to(struct lane *lane, struct tracedat *file, uint64_t time);

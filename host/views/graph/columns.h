/* The time, CPU, task and duration at the left of a graph's lines. */
#pragma once

#include "host/analyses/calls/calls.h"

/* Most of a line's columns repeat those of the line before, so their text is kept. */
struct graph_columns {
	const struct call_tree *tree;
	bool name_target;
	uint64_t second;
	int cpu;
	struct buffer text; /* of the line before, without a duration */
	size_t fraction_at;
};

#define NO_DURATION UINT64_MAX

void graph_columns_add_heading(struct buffer *out);
/* Also indents. */
void graph_columns_add(struct graph_columns *columns, struct buffer *out, uint64_t time, int cpu,
		       uint64_t duration, int indent);

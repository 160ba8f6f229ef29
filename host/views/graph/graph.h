/* The `graph` view: the kernel's function graph, or its sums for each function. */
#pragma once

#include "host/analyses/analysis.h"

struct graph_settings {
	bool jsonl, summary, no_inline, show_sites, show_return_values;
	unsigned order; /* enum graph_order */
};

enum graph_order {
	GRAPH_BY_TOTAL,
	GRAPH_BY_SELF,
	GRAPH_BY_CALLS,
	GRAPH_BY_MEAN,
	GRAPH_BY_MAX,
};

/* settings: struct graph_settings. */
bool graph_view(struct analysis *analysis, void *settings, struct error *error);

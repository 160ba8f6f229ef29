/* The `spans` view: how long things took, as a summary or one by one. */
#pragma once

#include "host/analyses/spans/comparison.h"
#include "host/analyses/spans/spans.h"
#include "host/views/compare/gate.h"

struct spans_settings {
	struct span_options analysis;
	const char *keys[MAX_GROUP_KEYS]; /* of --by */
	size_t key_count;
	bool jsonl, histograms, list, counters;
	unsigned worst; /* how many of the slowest to show */
	uint64_t shortest, interval;
	const char *old_file;
	struct gate gate;
	struct span_comparison comparison;
};

/* settings: struct spans_settings. The first reads the recording to compare with. */
bool spans_read_old(struct analysis *analysis, void *settings, struct error *error);
bool spans_view(struct analysis *analysis, void *settings, struct error *error);

/* The `top` view: the live profile's loop and keys. */
#pragma once

#include "host/analyses/analysis.h"
#include "host/views/profile/rows.h"

struct top_options {
	uint64_t interval;
	bool (*link_is_down)(void *context, const struct target *target);
	void *context;
	enum profile_key key;
	struct row_options rows;
	bool jsonl;
};

/* Views of a live source; `options` is a struct top_options. */
bool top_view(struct analysis *analysis, void *options, struct error *error);
bool top_jsonl_view(struct analysis *analysis, void *options, struct error *error);

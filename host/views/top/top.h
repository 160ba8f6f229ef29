/* The `top` view: the live profile's loop and keys. */
#pragma once

#include "host/analyses/analysis.h"

struct top_options {
	uint64_t interval;
	bool (*link_is_down)(void *context, const struct target *target);
	void *context;
};

/* A view of a live source; `options` is a struct top_options. */
bool top_view(struct analysis *analysis, void *options, struct error *error);

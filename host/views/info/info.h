/* The `info` view: what a recording holds and what it lacks. */
#pragma once

#include "host/analyses/analysis.h"

struct info_settings {
	bool json;
};

/* Reads the whole input, and says what it holds. settings: struct info_settings. */
bool info_view(struct analysis *analysis, void *settings, struct error *error);

/* Shows what the timerlat, osnoise and hwlat tracers measured, with the figures of rtla's `top`. */
#pragma once

#include "host/analyses/analysis.h"

struct noise_settings {
	bool jsonl;
};

/* settings: struct noise_settings. */
bool noise_view(struct analysis *analysis, void *settings, struct error *error);

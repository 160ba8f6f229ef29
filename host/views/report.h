#pragma once

#include "host/views/analysis.h"

struct report_settings {
	bool jsonl;
	bool wall;
};

/* Prints every record. settings: struct report_settings. */
bool report_view(struct analysis *analysis, void *settings, struct error *error);

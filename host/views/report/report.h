/* The `report` view: every selected record, as text or jsonl. */
#pragma once

#include "host/analyses/analysis.h"

struct report_settings {
	bool jsonl;
	bool wall;
	bool dump;
};

/* Prints single records, for another view. */
struct report;

/* Once a record has been read. NULL if the time of day is wanted and not known. */
struct report *report_new(struct analysis *analysis, const struct report_settings *settings);
void report_print(struct report *report, const struct record *record, struct buffer *out);
void report_free(struct report *report);

/* Prints every record. settings: struct report_settings. */
bool report_view(struct analysis *analysis, void *settings, struct error *error);

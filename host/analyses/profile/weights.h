#pragma once

#include "host/analyses/analysis.h"
#include "host/analyses/schedule/schedule.h"

/*
 * The one place where records become weighted stacks, for profiles, `top` and the exports:
 * what perf sampled by its period, other events one each, and traced calls and time off the CPU by
 * their length.
 */
struct weigher;

/* Before the first record. Time off the CPU counts with `off_cpu`, or if the recording says so. */
struct weigher *weigher_new(struct analysis *analysis, bool off_cpu, weight_sink *sink,
			    void *context);
/* Takes every record that the analysis gives. */
void weigher_add(struct weigher *weigher, const struct record *record);
void weigher_finish(struct weigher *weigher);
/* Adds all the records, and finishes. */
void weigher_run(struct weigher *weigher);
struct measure *const *weigher_measures(const struct weigher *weigher, size_t *count);
/* For no weights at all. Warns if the selectors are the cause; else fails with what to record. */
bool weigher_explain_empty(const struct weigher *weigher, struct error *error);
void weigher_free(struct weigher *weigher);

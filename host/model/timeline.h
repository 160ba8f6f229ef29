#pragma once

#include "common/cpuset.h"
#include "host/model/record.h"
#include "host/sources/source.h"

/* Which records to give. All zero means all. Losses pass every selector but target, CPU and time.
 */
struct selection {
	const char *targets, *pids, *comms; /* comma-separated lists */
	const struct cpuset *cpus;
	struct selected_events {
		const char *patterns; /* NULL: a filter for every event that has its fields */
		const char *filter;
	} * events;
	size_t event_count;
	const char *time; /* FROM,TO */
	bool call_sites;  /* also give the records of CALL_SITES buffers */
};

/* The records of one or more sources, in time order. */
struct timeline;

/* Takes the sources over, also when it fails. The selection must outlive it. */
struct timeline *timeline_open(struct source **sources, size_t count,
			       const struct selection *selection, struct error *error);
/* SOURCE_PIECE gives a record, valid until the next call. The rest are as from a source. */
enum source_status timeline_next(struct timeline *timeline, const struct record **record,
				 struct error *error);
/* The targets so far: all of a file's, once it is open. */
struct target *const *timeline_targets(const struct timeline *timeline, size_t *count);
/* The selectors' verdict, for a view that reads more than it shows. */
bool timeline_selects(struct timeline *timeline, const struct selection *selection,
		      const struct record *record);
void timeline_close(struct timeline *timeline);

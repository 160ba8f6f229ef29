/* A perf.data file that is being written. */
#pragma once

#include "host/exports/export.h"
#include "host/model/replay.h"

struct written_event {
	const char *name;
	tw_PerfAttr attr;
	uint64_t id;
	uint64_t sum; /* of a group member's deltas, from which perf takes them again */
};

/* A perf.data file of one target, in this machine's byte order. */
struct perf_writer {
	struct analysis *analysis;
	const struct target *target;
	struct perf_builder builder; /* over the output's buffer */
	VECTOR(struct written_event *) events;
	struct map events_by_index;
	struct replay replay;
	uint64_t first_time;
	bool has_tracepoints;
};

/* Adds what follows the records, and then fills in the header at the start of the file. */
bool perf_writer_finish(struct perf_writer *writer, struct error *error);
/* Puts an event's fields into the other byte order. */
void swap_event_fields(struct format *format, struct bytes original, uint8_t *copy);

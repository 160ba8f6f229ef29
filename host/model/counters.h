/* Turns reads of perf's counters into totals and differences. */
#pragma once

#include "common/perf_sample.h"
#include "host/model/events.h"

/* Adds a sample's counter values to its thread's totals, and gives those in the record. */
void counters_from_sample(struct target *target, const struct perf_event *perf,
			  const struct perf_sample *sample, struct record *record);
/* Sums one descriptor's read into its round. False if it is malformed. */
bool counters_add_read(struct target *target, const tw_CounterRead *about, struct bytes data);
/* Queues one record for each group and CPU that was read since the last call. */
void counters_end_round(struct target *target);
void counters_free(struct counters *counters);

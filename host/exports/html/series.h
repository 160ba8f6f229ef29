/* Keeps counters and event rates over time, in a fixed number of buckets each. */
#pragma once

#include "host/exports/html/payload.h"
#include "host/model/record.h"

struct series_set {
	uint64_t origin; /* set it before the first record */
	VECTOR(struct series *) all;
};

void series_add_record(struct series_set *set, const struct record *record);
/* Writes every counter, and the most frequent other events. */
void series_write(struct series_set *set, struct payload *payload);
void series_free(struct series_set *set);

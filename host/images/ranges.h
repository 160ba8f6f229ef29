/* Looks up an address among ranges that may overlap. */
#pragma once

#include "host/base/memory.h"

/* Address ranges that each stand for a number. Add them all, sort once, then look up. */
struct range {
	uint64_t start, end;
	uint64_t value;
	uint64_t reach; /* the highest end up to here, which bounds the search among overlaps */
};

typedef VECTOR(struct range) range_table;

/* Ignores an empty range. */
void ranges_add(range_table *ranges, uint64_t start, uint64_t end, uint64_t value);
void ranges_sort(range_table *ranges);
/* Of those that hold the address, the one that starts last, then the one with the highest value. */
const struct range *ranges_find(const range_table *ranges, uint64_t address);
/* Of those that hold the address, the one with the highest value. */
const struct range *ranges_find_highest(const range_table *ranges, uint64_t address);
/* The last one that starts at or before the address, whether or not it holds it. */
const struct range *ranges_before(const range_table *ranges, uint64_t address);

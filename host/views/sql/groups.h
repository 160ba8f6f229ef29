/*
 * Sorts rows whose values repeat, by counting the distinct ones. For a GROUP BY over millions of
 * rows that is several times faster than SQLite's sorter.
 */
#pragma once

#include "host/analyses/tables/rows.h"
#include "host/base/map.h"

struct group_key {
	enum sql_column_id column;
	bool descending;
};

struct group {
	const struct sql_value *values; /* one for each key */
	uint64_t count;
};

/* Set the keys: every column that is read, in the order to sort by. All else starts as zero. */
struct groups {
	struct group_key keys[SQL_MAX_COLUMNS];
	size_t key_count;
	struct interner distinct;
	VECTOR(struct group) sorted;
};

/* Takes all the rows. */
void groups_gather(struct groups *groups, struct rows *rows);
void groups_free(struct groups *groups);

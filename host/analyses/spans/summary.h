/* Sums spans up, in groups by name or by any other keys, and counters by name. */
#pragma once

#include "host/analyses/spans/span.h"
#include "host/base/histogram.h"

enum {
	MAX_GROUP_KEYS = 8
};

/* Any other key is a field of a span's records. */
enum group_key {
	KEY_NAME,
	KEY_KIND,
	KEY_TARGET,
	KEY_CPU,
	KEY_PID,
	KEY_TID,
	KEY_COMM,
	KEY_FIELD
};

enum group_key group_key_named(const char *name);

/* Without padding, so that groups can be told apart by their bytes. */
struct key_value {
	enum {
		VALUE_ABSENT,
		VALUE_SIGNED,
		VALUE_UNSIGNED,
		VALUE_POINTER,
		VALUE_TEXT
	} type;
	uint32_t unused;
	union {
		uint64_t number;
		const char *text;
	};
};

struct span_group_id {
	uint32_t target, kind;
	struct key_value values[MAX_GROUP_KEYS];
};

/* From the values of an interned id: how many groups came before it. */
uint32_t span_group_arrival(const struct key_value *values);

/* Spans of different targets or kinds are never in one group. */
struct span_group {
	const struct target *target;
	enum span_kind kind;
	const struct key_value *values; /* one for each key */
	struct histogram lengths;
	double squares; /* the sum of the lengths' */
	uint64_t unpaired;
	uint64_t queued_count, queued_total, queued_max;
};

/* From FIGURE_MEAN on, a group without lengths has none. */
enum span_figure {
	FIGURE_COUNT,
	FIGURE_TOTAL,
	FIGURE_MEAN,
	FIGURE_P50,
	FIGURE_P90,
	FIGURE_P99,
	FIGURE_MAX,
	FIGURE_END
};

extern const char *const span_figure_names[FIGURE_END + 1];
/* Of a percentile: the share of the lengths that do not exceed it. */
extern const double span_figure_shares[FIGURE_END];

uint64_t span_figure(const struct span_group *group, enum span_figure figure);

struct counter_group {
	const struct target *target;
	const char *name;
	int pid;
	uint64_t count;
	int64_t min, max, last;
};

struct span_summary {
	size_t key_count;
	const char *key_names[MAX_GROUP_KEYS];
	enum group_key keys[MAX_GROUP_KEYS];
	VECTOR(struct span_group) groups;
	VECTOR(struct counter_group) counters;

	struct interner group_ids, counter_ids, texts;
	VECTOR(struct key_fields *) fields; /* by event */
};

/* The names must outlive it. */
void span_summary_init(struct span_summary *summary, const char *const *keys, size_t count);
void span_summary_add(struct span_summary *summary, const struct span *span);
void span_summary_add_counter(struct span_summary *summary, const struct span_counter *counter);
/* By total, longest first. Nothing more can be added until it is cleared. */
void span_summary_sort(struct span_summary *summary);
/* Leaves it as span_summary_init did. */
void span_summary_clear(struct span_summary *summary);

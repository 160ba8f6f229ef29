/* Joins the summaries of two recordings, row by row, and says how each figure changed. */
#pragma once

#include "host/analyses/compare/change.h"
#include "host/analyses/spans/summary.h"

/* Targets are matched by their order. The groups' own targets and values are not kept. */
struct compared_group {
	uint32_t target;
	const char *target_name;
	enum span_kind kind;
	const struct key_value *values;
	struct span_group old, new;
};

/* All zero is empty. It outlives the recordings. */
struct span_comparison {
	VECTOR(struct compared_group) groups;
	struct interner ids, texts;
};

void span_comparison_add(struct span_comparison *comparison, const struct span_summary *summary,
			 bool is_old);
/* By the change in the total, largest first. Nothing more can be added. */
void span_comparison_sort(struct span_comparison *comparison);
void span_comparison_free(struct span_comparison *comparison);

void compared_group_merge(struct compared_group *sum, const struct compared_group *more);
/* False if there is no such figure, as for the mean of no spans. */
bool compared_group_change(const struct compared_group *group, enum span_figure figure,
			   struct change *change);
void compared_group_free(struct compared_group *group);

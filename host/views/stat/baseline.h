/* The totals of an earlier `stat --format jsonl`, for comparing with. */
#pragma once

#include "host/base/map.h"
#include "host/views/compare/gate.h"
#include "host/views/stat/counter_lines.h"

struct baseline_total {
	const char *target, *event;
	const char *cluster; /* empty: all */
	int cpu;
	struct estimate count;
};

/* All zero is empty. */
struct baseline {
	VECTOR(struct baseline_total) totals;
	VECTOR(const char *) targets; /* in order */
	struct interner texts;
};

bool baseline_read(struct baseline *baseline, const char *path, struct error *error);
/* So that a mistyped rule is refused before the runs. */
bool baseline_check_rules(const struct baseline *baseline, struct gate *gate, struct error *error);
/*
 * Sets the line's change, if the baseline has its counter, and judges the rules that name it.
 * `target` is the place of the line's target among all.
 */
void baseline_compare(const struct baseline *baseline, struct gate *gate, size_t target,
		      bool names_targets, struct counter_line *line);
void baseline_free(struct baseline *baseline);

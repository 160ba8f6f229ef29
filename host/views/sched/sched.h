/* The `sched` view: where each task's and CPU's time went. */
#pragma once

#include "host/analyses/analysis.h"
#include "host/analyses/schedule/summary.h"

struct sched_options {
	bool jsonl;
	enum sched_order order;
	unsigned worst_count;
};

/* A view; `options` is a struct sched_options. */
bool sched_view(struct analysis *analysis, void *options, struct error *error);

void sched_print_text(struct output *output, const struct sched_summary *summary,
		      const struct target_summary *target, bool label_target);
/* One object a line. */
void sched_add_jsonl(struct buffer *out, const struct sched_summary *summary,
		     const struct target_summary *target);

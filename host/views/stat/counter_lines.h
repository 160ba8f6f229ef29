/* Prints one figure of `stat`, as text or as JSON. */
#pragma once

#include "host/analyses/compare/change.h"
#include "host/base/buffer.h"

struct counter_line {
	const char *target, *event;
	bool labelled;	       /* the text shows the target's name */
	bool timed;	       /* belongs to the interval that ends at `time` */
	uint64_t time;	       /* since the start */
	int cpu;	       /* -1: all */
	const char *cluster;   /* NULL: all */
	const char *only_cpus; /* a list, if it was not counted on the others; or NULL */
	bool is_system_wide;   /* whichever tasks and CPUs were asked for */
	const char *unit;      /* of the PMU's choosing; NULL for a count or a time */
	unsigned unit_width, cluster_width; /* the widest of the table */
	const char *missing;		    /* why the target lacks it, or NULL */
	bool counted, is_time;
	double value;	/* scaled; the mean, over runs */
	uint64_t raw;	/* not scaled; the mean, over runs */
	double running; /* the share of the time that it counted */
	unsigned runs;
	double deviation; /* of one run */
	char remark[48];
	bool compared; /* with a baseline, so it has a `change` */
	struct change change;
};

void counter_line_text(struct buffer *out, const struct counter_line *line);
void counter_line_json(struct buffer *out, const struct counter_line *line);

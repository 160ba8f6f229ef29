/* Finds the longest delays of the selected tasks, or their slowest spans, and explains each. */
#pragma once

#include "host/analyses/spans/span.h"
#include "host/analyses/stalls/path.h"

struct delay {
	const struct target *target;
	int tid;
	uint64_t time, duration;
	bool unfinished;  /* the recording ended first */
	const char *span; /* its name; NULL if this is no span */
	enum span_kind span_kind;
	struct path path; /* its root has the task */
};

struct delay_options {
	const char *span; /* a glob; NULL for delays */
	unsigned count;
};

struct delays {
	struct history *history;
	VECTOR(struct delay) worst; /* longest first */
	bool is_range;		    /* each is a named task's share of the selected time */
	struct delay_search *search;
};

/* Before the first record. It is complete when the pass has ended, and the pass frees it. */
struct delays *delays_attach(struct analysis *analysis, const struct delay_options *options);

/* With named tasks, --time is itself the time to explain. */
static inline bool delays_explain_range(const struct selection *selection,
					const struct delay_options *options)
{
	return selection->time && (selection->pids || selection->comms) && !options->span;
}

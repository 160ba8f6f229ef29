/* What the two formats of the `syscalls` view print. */
#pragma once

#include "host/analyses/spans/summary.h"
#include "host/analyses/syscalls/syscalls.h"

struct syscalls_style {
	bool colour, names_targets;
};

/* A line of the summary. */
struct call_total {
	const struct span_group *group;
	const char *name;
	uint64_t errors;
};

struct syscalls_printer {
	void (*call)(struct buffer *out, struct syscalls_style style, const struct call *call);
	void (*signal)(struct buffer *out, struct syscalls_style style, const struct record *record,
		       unsigned signal);
	void (*ended)(struct buffer *out, struct syscalls_style style, const struct record *record,
		      struct thread_end end);
	void (*summary)(struct buffer *out, struct syscalls_style style,
			const struct call_total *totals, size_t count);
};

extern const struct syscalls_printer syscalls_as_text, syscalls_as_jsonl;

/* A span: the time between two records that belong together, such as a call and its return. */
#pragma once

#include "host/model/record.h"

enum span_kind {
	SPAN_SYSCALL,
	SPAN_BLOCK,
	SPAN_IRQ,
	SPAN_SOFTIRQ,
	SPAN_WORKQUEUE,
	SPAN_TIMER,
	SPAN_FUNCTION,
	SPAN_MARKER,
	SPAN_CUSTOM,
	SPAN_KIND_COUNT
};

/* "syscall", "block" and so on, then NULL. */
extern const char *const span_kind_names[SPAN_KIND_COUNT + 1];

/* Only a paired span has a length. */
enum span_outcome {
	SPAN_OPEN,
	SPAN_PAIRED,
	SPAN_NO_END,	  /* the end was lost, filtered out, or came after the recording */
	SPAN_NO_BEGIN,	  /* the same for its beginning */
	SPAN_ACROSS_LOSS, /* it has both, but with records lost between them they may not be a pair
			   */
};

/* What a span occupies while it lasts. Those of one kind nest on a thread, and on a CPU. */
enum span_owner {
	SPAN_OF_THREAD,
	SPAN_OF_CPU,
	SPAN_OF_NOBODY, /* such as a block request: they overlap freely */
};

struct span {
	enum span_kind kind;
	enum span_outcome outcome;
	enum span_owner owner;
	bool selected;	  /* by the user's selectors, which judge its beginning */
	bool was_queued;  /* it waited for `queued` nanoseconds before it began */
	const char *name; /* interned: equal names have one address and one interned_index */
	struct target *target;
	uint64_t time; /* of its beginning; without one, of its end */
	uint64_t duration, queued;
	int cpu, pid, tid; /* of who began it; -1: not known */
	const char *comm;
	/*
	 * Either may be NULL, and for a function graph's call both are. `begin` is a copy with its
	 * payload but no stack: see spans_stack.
	 */
	const struct record *begin, *end;
	void *note; /* for the listener that sets it in `began` */
};

/* The user's own rule, from --from, --to and --key. */
struct custom_rule {
	const char *from, *to;	       /* as -e names events */
	const char *from_key, *to_key; /* fields; NULL: the thread pairs them */
};

/* A marker such as "C|PID|NAME|VALUE". */
struct span_counter {
	const struct record *record;
	const char *name; /* interned, like a span's */
	int pid;
	int64_t value;
};

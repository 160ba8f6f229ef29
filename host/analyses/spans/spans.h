/* Pairs records into spans, by the rules of rules.c, and tells its listeners of each. */
#pragma once

#include "host/analyses/analysis.h"
#include "host/analyses/spans/span.h"

struct spans;

/* All zero means every span that has a rule, without stacks. Its texts must outlive the pass. */
struct span_options {
	unsigned kinds;	  /* bits, as in 1 << SPAN_SYSCALL */
	const char *name; /* a glob that selected spans must match */
	bool stacks;	  /* for spans_stack */
	bool no_graph;	  /* leaves a function graph's calls out */
	/* A span that is selected only in part may go unpaired, which saves reading the rest. */
	bool both_selected;
	struct custom_rule custom;
};

/*
 * Any function may be NULL. A span and its records are valid during the call. Spans that are not
 * selected come too.
 */
struct span_listener {
	/* Not for a function graph's calls. The span keeps its address until `ended` has had it. */
	void (*began)(void *context, struct span *span);
	/*
	 * Once for each span, paired or not, as soon as that is known: at its end's record, or when
	 * the pass ends. A function graph's calls come a tree at a time, and so later.
	 */
	void (*ended)(void *context, const struct span *span);
	/* Only selected ones. */
	void (*counter)(void *context, const struct span_counter *counter);
	void *context;
};

/* Before the first record. The options may be NULL. The pass frees the result. */
struct spans *spans_attach(struct analysis *analysis, const struct span_options *options);
/*
 * For an analysis that feeds them itself, with spans_add. Every span is selected, none has a stack,
 * and kernel functions go by their addresses. `kinds` is as in the options.
 */
struct spans *spans_new(unsigned kinds);
void spans_add(struct spans *spans, const struct record *record);
/* Tells nobody of the spans that are still open. */
void spans_free(struct spans *spans);

void spans_listen(struct spans *spans, struct span_listener listener);

/*
 * For a listener, with options.stacks: the stack at the span's beginning, interned. It has no
 * frames if none was recorded.
 */
struct stack spans_stack(struct spans *spans, const struct span *span);
/* Tells now of the graph's calls that have returned, while their callers have not. */
void spans_flush(struct spans *spans);

/* As options.name does: in any case, and also if the name holds a glob's signs. */
bool span_name_matches(const char *glob, const char *name);

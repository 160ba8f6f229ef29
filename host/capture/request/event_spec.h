/* Parses the events that the user names with -e, and how each is to be sampled. */
#pragma once

#include "common/wire.pb.h"
#include "host/layouts/probes.h"

enum call_graph {
	CALL_GRAPH_UNSAID,
	CALL_GRAPH_NO,
	CALL_GRAPH_KERNEL,
	CALL_GRAPH_FP,
	CALL_GRAPH_DWARF,
};

enum {
	DEFAULT_DUMP_SIZE = 16384,
	LARGEST_DUMP_SIZE = 65528,
	LARGEST_MAX_STACK = 65534,
};

/* In these two, zero means not said. */
struct stack_setting {
	enum call_graph mode;
	unsigned dump_size, max_stack;
};

struct sampling {
	uint64_t frequency, period;
};

enum spec_kind {
	SPEC_TRACEPOINT,
	SPEC_COUNTER,
	SPEC_PMU,
	SPEC_KPROBE,
	SPEC_UPROBE,
};

/* One item of an -e list. Its strings belong to the arena that it was parsed with. */
struct event_spec {
	enum spec_kind kind;
	const char *text;    /* as typed, without the terms that are ours */
	const char *alias;   /* from name=, or "marker" and "kmsg" */
	const char *pattern; /* a tracepoint's, or the name of a PMU */
	const char *filter;
	const char *pmu_terms; /* comma-separated */
	tw_PerfAttr attr;      /* a counter's type, config and modifiers */
	struct sampling sampling;
	struct stack_setting stack;
	bool grouped;	     /* written between braces */
	bool in_group;	     /* follows its leader, or another member */
	bool leader_samples; /* :S, on each member of the group */
	bool crashes;	     /* the signals of `crash` */
	/* For the events that were chosen for the user. */
	bool optional, fallback, dropped;
	/* A probe. */
	bool on_return;
	bool span;	     /* one of the two that /span/ makes */
	bool is_static;	     /* usdt: */
	bool ignores_source; /* it follows a symbol's interface, whatever DWARF says */
	const char *object, *symbol, *arguments;
	struct probe_definition *definitions; /* once it is placed on a target */
	size_t definition_count;
};

struct event_list {
	VECTOR(struct event_spec) specs;
	size_t latest; /* where the last -e began */
};

/* Appends EVENT[,EVENT...]. */
bool event_list_parse(struct event_list *list, const char *text, struct arena *arena,
		      struct error *error);
/* Filters the events of the last -e. */
bool event_list_filter(struct event_list *list, const char *filter, struct arena *arena,
		       struct error *error);

struct probe_prefix {
	const char *text;
	enum spec_kind kind;
	bool on_return, is_static;
};

/* NULL unless the text starts as a probe does. */
const struct probe_prefix *probe_prefix_of(const char *text);
/* Whether the kernel could not find the probe's place by itself. */
bool probe_needs_target(const struct event_spec *spec);

/* Reads fp, dwarf[,BYTES], kernel or no. */
bool call_graph_parse(struct stack_setting *setting, const char *text, struct error *error);
bool max_stack_parse(struct stack_setting *setting, const char *text, struct error *error);
/* A frequency or a period. */
bool rate_parse(uint64_t *rate, const char *text, struct error *error);
/* Each term overrides only itself. The result has a mode, and a dump size if that is DWARF. */
struct stack_setting stack_setting_resolve(struct stack_setting event, struct stack_setting global);

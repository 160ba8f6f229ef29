#pragma once

#include "host/analyses/calls/nest.h"
#include "host/analyses/calls/records.h"
#include "host/analyses/calls/sites.h"

/* Shared by the files of this folder. */

/* The function tracer's last record on a CPU, which the graph's entry for the same call follows. */
struct announced_call {
	uint64_t function, return_address, time;
	int tid;
};

struct graph_cpu {
	struct announced_call announced;
	uint64_t graph_time; /* of its last entry or exit */
	uint64_t key;	     /* of the nest that had it */
};

struct graph_target {
	struct sites sites;
	VECTOR(struct graph_cpu) cpus;
	struct map nests;	 /* by key; only those with something waiting or open */
	const tw_Buffer *buffer; /* the first with a graph, whose nests other events go into */
	bool has_entries;
};

struct calls {
	struct site_pool pool;
	VECTOR(struct graph_target *) targets;
	VECTOR(struct tracer_fields) fields; /* by event index */
	call_tree_sink *sink;
	void *context;
	struct nest *spare;
	size_t weight; /* bytes that wait in all nests */
	bool has_graph, has_entries;
	uint64_t from, to; /* see calls_count_only */
	VECTOR(const struct stack_frame *) frames;
};

/* The nest that a record of no graph belongs in; NULL if its task has none. */
struct nest *calls_nest_of(struct calls *calls, const struct record *record);

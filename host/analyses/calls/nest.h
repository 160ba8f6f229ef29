/* Builds one task's tree from its entries and exits, whichever of them are missing. */
#pragma once

#include "host/analyses/calls/call_tree.h"

struct nest {
	struct call_tree tree;
	VECTOR(uint32_t) open; /* indexes in the tree, outermost first */
	/* By depth: the time of the calls that have returned within the open call above. */
	VECTOR(uint64_t) callee_time;
	unsigned level;	 /* the depth that the next entry should have */
	unsigned excess; /* of the calls now being made: see call_kernel_depth */
	bool started;	 /* it has had an entry or an exit */
	int cpu;
	uint64_t last_time;
	uint64_t gap_from, gap_to; /* the latest gap's bounds; gap_to is 0 until a record follows */

	/* Kept by calls.c. */
	uint64_t key;
	size_t waiting_bytes; /* added since the sink last saw the tree */
};

struct call_exit {
	const struct call_function *function;
	uint64_t time, duration, return_value;
	unsigned depth;
	int cpu;
	bool has_duration, has_return_value;
	bool entries_expected;
	uint64_t from, to; /* only time between these counts */
};

/*
 * An entry takes two steps, since the tree may be complete between them. The first gives the true
 * depth, and ends the calls that cannot be open any longer. The second gives the call to fill in.
 */
unsigned nest_prepare_entry(struct nest *nest, unsigned kernel_depth, unsigned flags);
struct call *nest_enter(struct nest *nest, unsigned depth, unsigned kernel_depth, uint64_t time,
			int cpu);
void nest_exit(struct nest *nest, const struct call_exit *exit);
/* Records of this task may have been lost. Gives the gap, which may be the one before. */
struct call *nest_add_gap(struct nest *nest);
struct call *nest_add_note(struct nest *nest, uint64_t time, int cpu);
void nest_set_data(struct nest *nest, struct call *call, struct bytes data);

/* The open call that the innermost one was made by; NULL if that is not known for sure. */
struct call *nest_caller(struct nest *nest);
/* Marks the open calls as unfinished. */
void nest_abandon(struct nest *nest);
/* Sets each call's parent. */
void nest_link(struct nest *nest);
/* Forgets all but the open calls, which become `continued`. */
void nest_keep_open(struct nest *nest);
/* As new, but with its memory. */
void nest_reset(struct nest *nest);
void nest_free(void *pointer);

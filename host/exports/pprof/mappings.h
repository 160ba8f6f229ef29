/* pprof's mappings: one for each stretch of a file's code, wherever processes have loaded it. */
#pragma once

#include "host/images/images.h"

struct profile_mapping {
	uint64_t id;
	const char *module;
	struct mapping place; /* where it was first seen; all zero if that is not known */
	uint64_t own_start;   /* the file's own address for that; the same if it is not known */
	uint64_t stacks;      /* that pass through it */
	uint64_t last_stack;
};

/* All zero is empty. */
struct profile_mappings {
	struct interner keys;
	VECTOR(struct profile_mapping) all;
};

/* Gives the id of the frame's mapping, and how far into that its instruction lies. */
uint64_t mappings_locate(struct profile_mappings *mappings, const struct stack_frame *frame,
			 uint64_t *offset);
/* `stack` is a number of its own for each sample, from 1. */
void mappings_count(struct profile_mappings *mappings, uint64_t id, uint64_t stack, uint64_t count);
/*
 * Last. Gives the id of the main program, which pprof wants first, or 0. That is the busiest one.
 * It is moved to its file's own addresses, since older releases of Go's pprof relocate nothing.
 */
uint64_t mappings_choose_main(struct profile_mappings *mappings);
void mappings_free(struct profile_mappings *mappings);

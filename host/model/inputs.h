/* Reads a timeline's sources, and tracks up to which time each is complete. */
#pragma once

#include "host/model/stream.h"
#include "host/model/timeline.h"

struct input {
	struct timeline_input about;
	VECTOR(struct target *) targets; /* by the source's own numbers; may have holes */
	uint64_t horizon;		 /* everything up to this common time has come */
	bool ended;
};

/* Reads the sources, and hands each piece to the target or stream that it is for. */
struct inputs {
	struct model *model;
	VECTOR(struct input) all;
	VECTOR(struct target *) targets;
	VECTOR(struct stream *) woken; /* have new data for the merge */
	uint64_t horizon;	       /* the lowest of the inputs' */
	bool ended;
	bool failed;
	struct error failure; /* the first */
};

/*
 * Reads the input that is furthest behind, until its horizon moves. False if a live source has
 * nothing for now.
 */
bool inputs_read(struct inputs *inputs);
/* Everything of this target up to this common time has come. */
uint64_t target_horizon(const struct target *target);
void inputs_free(struct inputs *inputs);

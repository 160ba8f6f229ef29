/* What an analysis declares, so that the one pass over the records can feed it. */
#pragma once

#include "host/model/record.h"

enum wanted_records {
	WANTS_SELECTED,	    /* those that pass the user's selectors */
	WANTS_ALL,	    /* with `selected` saying which of them pass */
	WANTS_ALL_UNMARKED, /* for a consumer that ignores `selected`, which saves working it out */
};

/* Any function may be NULL. What a consumer gets does not depend on which others there are. */
struct consumer {
	void *context; /* the first argument of each function */
	enum wanted_records wants;
	bool wants_call_sites; /* also the records of CALL_SITES buffers */
	/* Narrows `wants` to these events and losses. NULL: every event. */
	bool (*wants_event)(const struct event *event);
	/* Takes each record in time order. False once it needs no more. */
	bool (*add)(void *context, const struct record *record, bool selected);
	/* On a live source, several times a second and whenever no record is ready. */
	void (*tick)(void *context);
	/* Once: when `add` returns false, or else when the pass ends, also if reading failed. */
	void (*finish)(void *context);
	/* When the view has returned, whether or not it read to the end. */
	void (*free)(void *context);
};

/* The `heap` view: who holds memory, by stack, over time, or in one of profile's forms. */
#pragma once

#include "host/views/profile/profile.h"

/* Set what precedes `heap`, and leave the rest zero. */
struct heap_view {
	struct profile profile; /* first, so that it converts to this */
	enum heap_question question;
	bool as_profile, growth, jsonl;
	unsigned top;	    /* stacks to show; 0 for the format's default */
	unsigned max_stack; /* counted from the allocator's caller */
	struct heap *heap;
};

/* Views whose settings are a struct heap_view. The first reads the recording to compare with. */
bool heap_view_read_old(struct analysis *analysis, void *view, struct error *error);
bool heap_view_show(struct analysis *analysis, void *view, struct error *error);

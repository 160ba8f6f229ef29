/* Reads what happened to a heap from the preloaded library's events, or from pairs of probes. */
#pragma once

#include "common/heap_calls.h"
#include "host/analyses/analysis.h"

enum heap_change_kind {
	CHANGE_START,
	CHANGE_ALLOCATE, /* with the address 0, it undoes the thread's last release */
	CHANGE_RELEASE,
	CHANGE_EXIT,
	CHANGE_UNSEEN_EXIT, /* of a program that ran without the library */
	CHANGE_UNFOLLOWED,  /* an allocation whose address no probe could tell */
};

struct heap_change {
	enum heap_change_kind kind;
	enum heap_function function;
	uint64_t address, size;
	uint64_t distance;  /* between samples; 0 if every allocation is recorded */
	struct stack stack; /* of a selected allocation: interned, from the allocator's caller on */
	bool selected;
};

typedef void heap_change_sink(void *context, const struct record *record,
			      const struct heap_change *change);

/* Set the first four members and leave the rest zero. */
struct heap_changes {
	struct analysis *analysis;
	unsigned max_stack; /* 0: no limit */
	heap_change_sink *sink;
	void *context;
	VECTOR(struct heap_event *) events; /* by index */
	VECTOR(uint8_t) frame_owners;	    /* by id */
	struct map threads;
};

bool is_heap_event(const struct event *event);
bool is_heap_probe(const struct event *event);
/* Takes a record of any such event. */
void heap_changes_read(struct heap_changes *changes, const struct record *record, bool selected);
/* After a loss, a return may belong to another call than the one that is open. */
void heap_changes_forget_calls(struct heap_changes *changes);
void heap_changes_free(struct heap_changes *changes);

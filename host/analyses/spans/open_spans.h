/* Holds the spans that have begun and not ended, by key and by age. */
#pragma once

#include "host/analyses/spans/edge.h"
#include "host/unwind/stack.h"

struct open_span {
	struct span span; /* first, so that it leads back here */
	struct span_key key;
	uint64_t tag;
	bool is_waiting; /* it stands for a queue's record, and has not begun */
	bool in_scope;	 /* only -e or --filter keeps it from being selected */
	struct stack stack;
	struct open_span *earlier, *later; /* with the same hash of the key */
	struct open_span *older, *newer;   /* among all */
	struct record begin;
	uint8_t payload[];
};

/* All zero is empty. */
struct open_spans {
	struct map latest; /* by the hash of the key */
	struct open_span *oldest, *newest;
	size_t bytes;
};

/* The result is zero but for its key and its copy of the record. */
struct open_span *open_spans_add(struct open_spans *all, const struct span_key *key,
				 const struct record *record);
/* Each gives NULL if there is none. */
struct open_span *open_spans_latest(const struct open_spans *all, const struct span_key *key);
struct open_span *open_span_before(const struct open_span *open);
/* Frees it. */
void open_spans_remove(struct open_spans *all, struct open_span *open);
void open_spans_free(struct open_spans *all);

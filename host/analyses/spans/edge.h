/* What one record means for spans: that one begins or ends, and how to tell which. */
#pragma once

#include "host/analyses/spans/span.h"

enum edge_type {
	EDGE_BEGIN,
	EDGE_END,
	EDGE_QUEUE,   /* it starts to wait for its beginning */
	EDGE_CANCEL,  /* it goes back to waiting, and will begin again */
	EDGE_MERGE,   /* while it waits, it becomes part of another */
	EDGE_PREPEND, /* while it waits, another is put in front of it, which changes its key */
	EDGE_TYPE_COUNT,
	EDGE_COUNTER = EDGE_TYPE_COUNT
};

/* How open spans with one key relate. */
enum span_order {
	ORDER_SINGLE, /* a beginning shows that the one before has ended unseen */
	ORDER_NESTED, /* an end belongs to the latest */
	ORDER_QUEUED, /* to the earliest */
	ORDER_STACK,  /* to the one whose stack pointer, the tag, fits */
};

/* Without padding, so that keys can be compared as bytes. */
struct span_key {
	const void *family; /* a rule on one target */
	uint64_t parts[2];
};

/* A beginning's tag that any end fits. */
#define ANY_TAG UINT64_MAX

struct edge {
	enum edge_type type;
	enum span_kind kind;
	enum span_owner owner;
	enum span_order order;
	struct span_key key;
	struct span_key queue_key; /* no family: it is never seen waiting */
	bool shares_queue_key;	   /* several may wait with that key, and the first begins first */
	bool queuer_owns;	   /* the span belongs to the task that queued it */
	bool may_repeat;	   /* a beginning that another event may just have told of */
	bool has_tag;
	bool optional; /* an end that says nothing unless its span is open */
	uint64_t tag;  /* which a beginning and its end share; or a counter's value */
	const char *name;
};

#pragma once

#include "host/base/buffer.h"
#include "host/unwind/stack.h"

/* Turns function_graph records into trees of calls: one task's, or one idle CPU's, at a time. */
struct calls;

/* Functions and sites are made once, and live as long as their `calls`. */
struct call_function {
	uint32_t id; /* dense */
	uint64_t address;
	const char *name;   /* the kernel's own, or the address in hex */
	const char *module; /* NULL in the kernel proper */
	struct target *target;
};

struct call_site {
	uint32_t id;	  /* dense */
	uint64_t address; /* where the call returns to */
	const char *name; /* "symbol+0xoffset" */
	/* The functions between the real caller and the call, innermost first. */
	const struct stack_frame *const *inlined;
	size_t inlined_count;
};

enum call_state {
	CALL_OPEN, /* it comes again, `continued`, in its task's next tree */
	CALL_RETURNED,
	CALL_UNFINISHED, /* its exit was lost, or the recording ended */
	/* These are no calls, but have a place among them. */
	CALL_GAP,
	CALL_NOTE,
};

enum {
	CALL_NO_PARENT = -1
};

struct call {
	const struct call_function *function;
	const struct call_site *site;	    /* NULL: not known */
	uint64_t time;			    /* of its entry */
	uint64_t exit_time, duration, self; /* once it has returned */
	uint64_t return_address;	    /* as recorded, so perhaps not in the parent; or 0 */
	uint64_t return_value;
	uint32_t data_offset, data_size; /* see call_data */
	int32_t parent;			 /* index in the tree */
	uint16_t depth;			 /* 0 for the outermost traced call */
	int16_t cpu, exit_cpu;
	uint8_t excess; /* see call_kernel_depth */
	uint8_t state;	/* enum call_state */
	uint8_t flags;	/* the kernel's, of its entry */
	bool continued;
	bool entry_missing; /* its time is worked out from its exit */
	bool has_return_value;
	bool in_doubt;	   /* records have been lost since it began */
	bool placed;	   /* `site` is settled */
	bool site_guessed; /* it is inferred from the caller's code, and may be wrong */
	bool has_stranger; /* one of its callees is not in its code */
	bool adds_excess;
};

/*
 * Each call precedes its callees. A tree is given when its outermost call returns or, in parts, if
 * it grows very large.
 */
struct call_tree {
	struct target *target;
	int pid, tid;
	const char *comm;
	VECTOR(struct call) calls;
	struct buffer data;
};

/*
 * The kernel counts a call in before it records the entry, and out after it records the exit. An
 * interrupt that comes between the two is counted one level too deep, with all that it calls.
 */
static inline int call_kernel_depth(const struct call *call)
{
	return call->depth + call->excess;
}

/* A call's arguments as the target's longs, a note's bytes, or a gap's note if it has one. */
static inline struct bytes call_data(const struct call_tree *tree, const struct call *call)
{
	return call->data_size
		       ? (struct bytes){(const uint8_t *)tree->data.data + call->data_offset,
					call->data_size}
		       : NO_BYTES;
}

/* The tree is valid during the call. */
typedef void call_tree_sink(void *context, struct calls *calls, const struct call_tree *tree);

struct calls *calls_new(struct images *images);
void calls_free(struct calls *calls);
/* Both before the first record. */
void calls_set_sink(struct calls *calls, call_tree_sink *sink, void *context);
void calls_ignore_inlining(struct calls *calls);
/* Also before it. A call's duration and own time are then the parts that lie in this range. */
void calls_count_only(struct calls *calls, uint64_t from, uint64_t to);

/* Give it records in time order, with losses and those of CALL_SITES buffers. */
void calls_add(struct calls *calls, const struct record *record);
/* Whether it is an entry or an exit of a function graph. */
bool calls_is_graph_event(struct calls *calls, const struct event *event);
/* Or a record of the function tracer. */
bool calls_is_tracer_event(struct calls *calls, const struct event *event);
/* Whether a graph's record has been added, and whether any entry has: a threshold leaves only the
 * exits. */
bool calls_have_graph(const struct calls *calls);
bool calls_have_entries(const struct calls *calls);
/* "symbol+0xoffset" of a return address. */
const char *calls_name_address(struct calls *calls, struct target *target, uint64_t address);
/* Puts a copy of the bytes at the place of the record last added: a CALL_NOTE, or a CALL_GAP. */
void calls_add_note(struct calls *calls, const struct record *record, struct bytes note);
/* Gives the sink what has waited since before this time. */
void calls_flush(struct calls *calls, uint64_t before);
/* Gives it all the rest, or nothing if there was no graph. */
void calls_finish(struct calls *calls);

/*
 * Kernel stacks with inlined frames, out to the outermost traced call, valid until the next of
 * these two. The first is for a sink. The second is of the record last added, and has no frames
 * outside a graph.
 */
struct stack calls_stack_of_call(struct calls *calls, const struct call_tree *tree,
				 const struct call *call, unsigned max_frames);
struct stack calls_stack_of_record(struct calls *calls, const struct record *record,
				   unsigned max_frames);

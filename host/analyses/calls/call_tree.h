/* What a function graph becomes: a tree of calls, with their functions, sites and times. */
#pragma once

#include "host/base/buffer.h"
#include "host/unwind/stack.h"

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
	/* These are not calls, but have a place among them. */
	CALL_GAP,  /* records were lost here */
	CALL_NOTE, /* see calls_add_note */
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
	uint8_t excess;	    /* levels that the kernel counted too many: see call_kernel_depth */
	uint8_t state;	    /* enum call_state */
	uint8_t flags;	    /* the kernel's, of its entry */
	bool continued;	    /* it was open in its task's previous tree */
	bool entry_missing; /* its time is worked out from its exit */
	bool has_return_value;
	bool spans_loss;   /* records have been lost since it began, and it has not returned */
	bool site_settled; /* `site` will not change, even if it is NULL */
	bool site_guessed; /* it is inferred from the caller's code, and may be wrong */
	bool has_foreign_callee; /* one that its code does not call, such as an interrupt */
	bool adds_excess;	 /* it is the interrupt that call_kernel_depth describes */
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

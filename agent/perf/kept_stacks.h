#pragma once

/*
 * Copies of stacks, kept for as long as they provably equal the real ones, to fill in what an s390x
 * kernel leaves out of a dump. Tell it of everything in time order.
 *
 * - While it finishes a context switch, the kernel can copy nothing. The thread has not run since
 *   it was switched out, so its dump from then is exact.
 * - It cannot copy a page that a child has not touched since the fork. The first touch is a page
 *   fault, so until then the parent's dump from the fork is exact.
 */

#include "common/perf_sample.h"

enum {
	KEPT_SLOTS = 256
};

enum kept_kind {
	KEPT_AT_FORK,	/* by process */
	KEPT_AT_SWITCH, /* by thread */
	KEPT_KINDS
};

struct kept_stack {
	int id;
	uint64_t time; /* 0 in a free slot */
	uint64_t start;
	uint8_t *data;
	size_t size, capacity;
	/* At a switch: where the thread stood. */
	uint64_t state_hash;
	size_t callers_size;
	/* At a fork. */
	uint32_t touched; /* a bit for each page */
	int parent_tid;	  /* until its dump comes; none does for a child that shares its memory */
	int memory_owner;
	bool was_read; /* from the process, instead */
	uint64_t serves_from;
};

/* All zero is empty. */
struct kept_stacks {
	struct kept_stack slots[KEPT_KINDS][KEPT_SLOTS];
	uint64_t blind_until[KEPT_KINDS];
};

/* A sample that has registers. */
struct dump {
	const struct perf_sample *sample;
	uint64_t stack_pointer;
};

void kept_stacks_note_switch(struct kept_stacks *kept, struct dump dump);
/* A new process, and then its parent's dump if it has memory of its own. */
void kept_stacks_note_child(struct kept_stacks *kept, const struct perf_task *child);
void kept_stacks_note_fork(struct kept_stacks *kept, struct dump parent);
void kept_stacks_note_fault(struct kept_stacks *kept, int pid, uint64_t address);
/* It has ended, or called exec. */
void kept_stacks_forget_process(struct kept_stacks *kept, int pid);
/* Records up to this time may be missing. */
void kept_stacks_note_loss(struct kept_stacks *kept, enum kept_kind kind, uint64_t until);

/* Returns the dump's new size, having written all of it to `out`; or 0 if nothing can be added. */
size_t kept_stacks_mend(struct kept_stacks *kept, struct dump dump, uint8_t *out, size_t room);
/*
 * For a process that was forked unseen: reads on from where a dump stops. If it did, this is true
 * and the copy serves from now on; and also for the past, once told of all faults up to now.
 */
bool kept_stacks_read_untouched(struct kept_stacks *kept, struct dump dump);
void kept_stacks_note_caught_up(struct kept_stacks *kept, int pid);
void kept_stacks_free(struct kept_stacks *kept);

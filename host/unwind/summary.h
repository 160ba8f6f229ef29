/* Counts why stacks ended early, and tells the user what would help. */
#pragma once

#include "host/images/image.h"
#include "host/unwind/stack_end.h"

/* Why callers are missing from a stack that would otherwise be complete. */
enum omission {
	OMITTED_NOTHING,
	OMITTED_BY_KERNEL,
	OMITTED_BY_SKID,
	OMITTED_CONTEXT,
	OMITTED_BY_JIT,
	OMISSION_COUNT
};

/* Why stacks ended, in more detail than `enum stack_end`. All zero is empty. */
struct stack_summary {
	uint64_t total;
	uint64_t ends[STACK_END_COUNT];
	uint64_t resolved_ends[STACK_END_COUNT]; /* as a resolved recording stores them */
	uint64_t omissions[OMISSION_COUNT][STACK_END_COUNT];
	uint64_t go_switches[STACK_END_COUNT];
	uint64_t unreadable;	 /* too small, though the dump had room left */
	uint64_t frame_pointers; /* chains that the kernel could not follow to the end */
	uint64_t out_of_reach;	 /* too small, as any dump would be */
	size_t dump_size;	 /* the largest of the others that were too small */
	size_t advised_size;
	size_t frame_limit;
	const char *unsupported_arch;
	uint64_t few_registers; /* stacks that needed one that was not recorded */
	VECTOR(struct blame {
		struct image *image; /* NULL: code without a file */
		enum stack_end end;
		uint64_t count;
	})
	blamed;
};

void summary_blame(struct stack_summary *summary, struct image *image, enum stack_end end);
void summary_note_full_dump(struct stack_summary *summary, size_t size, uint64_t needed);
void summary_print(struct stack_summary *summary);

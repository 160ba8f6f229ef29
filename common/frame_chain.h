/*
 * Follows the frame pointers of x86_64 or arm64 up a stack dump. The agent sends the kernel's walk
 * of them only if it gets further than this, as it does where Go has switched stacks.
 */
#pragma once

#include "common/cursor.h"

struct frame_chain {
	struct bytes dump;
	uint64_t stack_pointer; /* where the dump starts */
	uint64_t frame_pointer;
};

/* False once the frame pointer leads out of the dump, or not up it. */
static inline bool frame_chain_next(struct frame_chain *chain, uint64_t *return_address)
{
	struct cursor rest = cursor_over(chain->dump, LITTLE_ENDIAN_ORDER);

	cursor_skip(&rest, chain->frame_pointer - chain->stack_pointer);
	chain->stack_pointer = chain->frame_pointer + 2 * sizeof(uint64_t);
	chain->frame_pointer = cursor_u64(&rest);
	*return_address = cursor_u64(&rest);
	chain->dump = (struct bytes){rest.at, cursor_left(&rest)};
	return !rest.overrun;
}

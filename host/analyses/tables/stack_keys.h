/*
 * Gives each distinct stack the number by which tables refer to it. The number comes from the
 * frames, so that it does not depend on the query or on the selectors.
 */
#pragma once

#include "host/base/buffer.h"
#include "host/base/map.h"
#include "host/unwind/stack.h"

/* All zero is empty. */
struct stack_keys {
	VECTOR(uint64_t) by_id;
	struct map taken;
	struct buffer scratch;
};

/* For an interned stack. Never 0, and below 2^53, which every reader of JSON keeps. */
uint64_t stack_key(struct stack_keys *keys, struct stack stack, bool *is_new);
void stack_keys_free(struct stack_keys *keys);

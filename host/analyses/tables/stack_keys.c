#include "host/analyses/tables/stack_keys.h"

#include <xxhash.h>

enum {
	KEY_BITS = 53
};

static uint64_t hash_frames(struct buffer *scratch, struct stack stack)
{
	scratch->size = 0;
	for (size_t i = 0; i < stack.count; i++) {
		const struct stack_frame *frame = stack.frames[i];

		buffer_add_uint(scratch, frame->address, sizeof(uint64_t), false);
		buffer_add_uint(scratch, frame->line, sizeof(uint32_t), false);
		buffer_add_text(scratch, frame->function ?: "");
		buffer_add_text(scratch, frame->module ?: "");
	}
	return XXH3_64bits(scratch->data, scratch->size);
}

uint64_t stack_key(struct stack_keys *keys, struct stack stack, bool *is_new)
{
	uint64_t *key = vector_slot(&keys->by_id, stack.id);

	*is_new = !*key;
	if (*key)
		return *key;
	uint64_t hash = hash_frames(&keys->scratch, stack);

	do
		*key = (hash += GOLDEN_RATIO_64) >> (64 - KEY_BITS);
	while (!*key || map_put(&keys->taken, *key, keys));
	return *key;
}

void stack_keys_free(struct stack_keys *keys)
{
	vector_free(&keys->by_id);
	map_free(&keys->taken, NULL);
	buffer_free(&keys->scratch);
}

#include "agent/heap/stack_changes.h"

#include "agent/link/outbox.h"
#include "common/util.h"

enum {
	WORD = sizeof(uint64_t),
	PIECE_WORDS = HEAP_PIECE_SIZE / WORD
};

static uint8_t *put_change(uint8_t *out, size_t index, uint64_t word)
{
	store_u16(out, (uint16_t)(index | (word ? 0 : HEAP_CHANGE_TO_ZERO)), NATIVE_ORDER);
	store_u64(out + sizeof(uint16_t), word, NATIVE_ORDER);
	return out + sizeof(uint16_t) + (word ? WORD : 0);
}

uint8_t *stack_changes_code(struct lane *lane, struct heap_stack stack,
			    const struct heap_piece *pieces, struct stack_filter *filter,
			    uint8_t *out)
{
	const struct heap_piece *end = pieces + stack.change_count;
	uint8_t *at = out + sizeof(stack);
	unsigned count = 0;

	/* A reader may start at any key frame. */
	stack.is_fresh = lane->key != outbox_key_count() + 1;
	lane->key = outbox_key_count() + 1;
	for (const struct heap_piece *piece = pieces; piece < end; piece++) {
		uint64_t address = piece->address, words[PIECE_WORDS];
		size_t first = (size_t)address % HEAP_LANE_SIZE / HEAP_PIECE_SIZE * PIECE_WORDS;

		if (filter) {
			filter->stack_pointer = address;
			filter_stack(filter, (struct bytes){piece->bytes, HEAP_PIECE_SIZE},
				     (uint8_t *)words);
		} else {
			memcpy(words, piece->bytes, HEAP_PIECE_SIZE);
		}
		for (size_t i = 0; i < PIECE_WORDS; i++) {
			if (lane->words[first + i] == words[i])
				continue;
			lane->words[first + i] = words[i];
			at = put_change(at, first + i, words[i]);
			count++;
		}
	}
	if (stack.is_fresh) {
		at = out + sizeof(stack);
		count = 0;
		for (size_t i = 0; i < HEAP_LANE_WORDS; i++) {
			if (lane->words[i]) {
				at = put_change(at, i, lane->words[i]);
				count++;
			}
		}
	}
	stack.change_count = (uint16_t)count;
	stack.sequence = ++lane->sequence;
	memcpy(out, &stack, sizeof(stack));
	return at;
}

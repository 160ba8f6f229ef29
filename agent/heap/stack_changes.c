#include "agent/heap/stack_changes.h"

#include "agent/link/outbox.h"
#include "common/util.h"

enum {
	WORD = sizeof(uint64_t),
	PIECE_WORDS = HEAP_PIECE_SIZE / WORD,
	OPENING_SIZE = 2 + sizeof(uint32_t),
};

static uint8_t *put_change(struct lane *lane, unsigned index, uint8_t *out)
{
	uint64_t word = lane->words[index];
	unsigned slot = heap_cache_slot(word);

	if (word && lane->cache[slot] != word) {
		lane->cache[slot] = word;
		store_u16(out, (uint16_t)(index | HEAP_CHANGE_LITERAL << HEAP_CHANGE_SHIFT),
			  LITTLE_ENDIAN_ORDER);
		store_u64(out + sizeof(uint16_t), word, NATIVE_ORDER);
		return out + sizeof(uint16_t) + WORD;
	}
	/* Without a branch, as the two come in no order. */
	unsigned is_cached = word != 0, kind = is_cached * (HEAP_CHANGE_CACHED | slot >> 8);

	store_u32(out, index | kind << HEAP_CHANGE_SHIFT | slot << 16, LITTLE_ENDIAN_ORDER);
	return out + sizeof(uint16_t) + is_cached;
}

/* Returns the end of the list of the words that changed. */
static uint16_t *take_piece(struct lane *lane, const struct heap_piece *piece,
			    struct stack_filter *filter, uint16_t *changed)
{
	uint64_t address = piece->address, words[PIECE_WORDS];
	unsigned first = (unsigned)address % HEAP_LANE_SIZE / HEAP_PIECE_SIZE * PIECE_WORDS;

	if (filter) {
		filter->stack_pointer = address;
		filter_stack(filter, (struct bytes){piece->bytes, HEAP_PIECE_SIZE},
			     (uint8_t *)words);
	} else {
		memcpy(words, piece->bytes, HEAP_PIECE_SIZE);
	}
	for (unsigned i = 0; i < PIECE_WORDS; i++) {
		*changed = (uint16_t)(first + i);
		changed += lane->words[first + i] != words[i];
		lane->words[first + i] = words[i];
	}
	return changed;
}

uint8_t *stack_changes_code(struct lane *lane, const struct heap_stack *stack,
			    const struct heap_piece *pieces, struct stack_filter *filter,
			    uint8_t *out)
{
	/* A reader may start at any key frame. */
	bool is_fresh = lane->key != outbox_key_count() + 1;
	uint16_t changed[HEAP_LANE_WORDS], *end = changed;
	uint8_t *at = out + OPENING_SIZE;

	for (unsigned i = 0; i < stack->piece_count; i++)
		end = take_piece(lane, &pieces[i], filter, end);
	if (is_fresh) {
		lane->key = outbox_key_count() + 1;
		memset(lane->cache, 0, sizeof(lane->cache));
		end = changed;
		for (unsigned i = 0; i < HEAP_LANE_WORDS; i++)
			if (lane->words[i])
				*end++ = (uint16_t)i;
	}
	for (const uint16_t *index = changed; index < end; index++)
		at = put_change(lane, *index, at);
	out[0] = (uint8_t)(stack->lane % HEAP_LANES | (stack->is_cut ? HEAP_DUMP_IS_CUT : 0) |
			   (is_fresh ? HEAP_LANE_IS_FRESH : 0));
	out[1] = ++lane->sequence;
	store_u32(out + 2, (uint32_t)(at - out - OPENING_SIZE), LITTLE_ENDIAN_ORDER);
	return at;
}

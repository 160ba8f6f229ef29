/* docs/protocol.md specifies this coding; recordings depend on every constant here. */
#include "common/sample_pack.h"

#include "common/util.h"

enum {
	WORD = sizeof(uint64_t),
	RECORD_WORDS = PERF_RECORD_MAX_SIZE / WORD,
	TABLE_BITS = 14,
	THREAD_BITS = 17,
	LONG_RUN = 63,
	WHOLE_WORD = 7, /* as a literal's size */
};

/* A token's top two bits. */
enum {
	SAME_RUN,
	PREDICTED_RUN,
	CACHED,
	LITERAL
};
/* What a literal is added to. The bases after these are the five words before it. */
enum {
	BASE_REFERENCE,
	BASE_ADDRESS,
	BASE_ZERO,
	BASE_COUNT = 8
};
/* The words that open every packed record. */
enum {
	HEAD_WORDS,
	REGISTER_WORDS,
	STACK_WORDS,
	DUMP_FULL,
	TID,
	STACK_POINTER,
	SHAPE_WORDS
};

struct sample_packer {
	bool big_endian;
	bool used, threads_used;
	struct {
		uint64_t shape[SHAPE_WORDS];
		uint64_t head[RECORD_WORDS];
		uint64_t
			predictions[1 << TABLE_BITS]; /* by a word's place and the word before it */
		uint64_t cache[1 << TABLE_BITS];      /* by value */
	} recent;
	/* The last value seen at each stack address and in each register of each thread. */
	uint64_t threads[(1 << THREAD_BITS) + RECORD_WORDS];
	/* Packing only: the places where a span differs from its reference, and then its length. */
	uint16_t changes[RECORD_WORDS + 1];
};

/* Consecutive words, and the values that they are expected to have. */
struct span {
	uint64_t *reference;
	size_t count;
	uint64_t address; /* of the first word, on a stack */
};

static uint32_t hash(uint64_t value, unsigned bits)
{
	return (uint32_t)(value * UINT64_C(0x9e3779b97f4a7c15) >> (64 - bits));
}

static uint64_t *prediction_after(struct sample_packer *packer, const struct span *span, size_t i,
				  uint64_t previous)
{
	return &packer->recent
			.predictions[hash(previous * 31 + span->address + i * WORD, TABLE_BITS)];
}

static uint64_t *prediction(struct sample_packer *packer, const struct span *span, size_t i)
{
	return prediction_after(packer, span, i, i ? span->reference[i - 1] : 0);
}

static uint64_t literal_base(const struct span *span, size_t i, unsigned base)
{
	if (base == BASE_REFERENCE)
		return span->reference[i];
	if (base == BASE_ADDRESS)
		return span->address + i * WORD;
	size_t back = base - BASE_ZERO;

	return back && back <= i ? span->reference[i - back] : 0;
}

/* Takes in a word that was not the same as its reference. */
static void learn(struct sample_packer *packer, const struct span *span, size_t i, uint64_t value)
{
	*prediction(packer, span, i) = value;
	packer->recent.cache[hash(value, TABLE_BITS)] = value;
	span->reference[i] = value;
}

static struct span head_span(struct sample_packer *packer)
{
	return (struct span){packer->recent.head, packer->recent.shape[HEAD_WORDS], 1 << 16};
}

static struct span register_span(struct sample_packer *packer)
{
	const uint64_t *shape = packer->recent.shape;

	packer->threads_used = true;
	return (struct span){packer->threads + hash(~shape[TID], THREAD_BITS),
			     shape[REGISTER_WORDS], shape[STACK_POINTER]};
}

static struct span stack_span(struct sample_packer *packer)
{
	const uint64_t *shape = packer->recent.shape;
	/* On a 32-bit stack, dumps that start halfway through a word have their own history. */
	uint64_t start = hash(shape[TID] * WORD + shape[STACK_POINTER] % WORD, THREAD_BITS) +
			 shape[STACK_POINTER] / WORD;

	return (struct span){packer->threads + start % (1 << THREAD_BITS), shape[STACK_WORDS],
			     shape[STACK_POINTER]};
}

struct sample_packer *sample_packer_new(bool big_endian)
{
	struct sample_packer *packer = calloc(1, sizeof(*packer));

	if (packer)
		packer->big_endian = big_endian;
	return packer;
}

void sample_packer_reset(struct sample_packer *packer)
{
	if (packer->used)
		memset(&packer->recent, 0, sizeof(packer->recent));
	if (packer->threads_used)
		memset(packer->threads, 0, sizeof(packer->threads));
	packer->used = packer->threads_used = false;
}

void sample_packer_free(struct sample_packer *packer)
{
	free(packer);
}

static uint8_t *put_run(uint8_t *out, unsigned kind, size_t length)
{
	length--;
	*out++ = (uint8_t)(kind << 6 | MIN(length, LONG_RUN));
	if (length < LONG_RUN)
		return out;
	for (length -= LONG_RUN; length >= 0x80; length >>= 7)
		*out++ = (uint8_t)(length | 0x80);
	*out++ = (uint8_t)length;
	return out;
}

static uint8_t *put_word(struct sample_packer *packer, const struct span *span, size_t i,
			 uint64_t value, uint8_t *out)
{
	uint32_t slot = hash(value, TABLE_BITS);
	uint64_t least = UINT64_MAX;
	unsigned best = 0;

#pragma GCC unroll 8
	for (unsigned base = 0; base < BASE_COUNT; base++) {
		uint64_t delta = value - literal_base(span, i, base);
		uint64_t zigzag = delta << 1 ^ -(delta >> 63);

		best = zigzag < least ? base : best;
		least = MIN(zigzag, least);
	}
	if (least && packer->recent.cache[slot] == value) {
		store_u16(out, (uint16_t)(CACHED << TABLE_BITS | slot), true);
		return out + 2;
	}
	unsigned size = least ? (unsigned)(71 - __builtin_clzll(least)) / 8 : 0;

	out[0] = (uint8_t)(LITERAL << 6 | best << 3 | MIN(size, WHOLE_WORD));
	store_u64(out + 1, least, LITTLE_ENDIAN_ORDER);
	return out + 1 + (size < WHOLE_WORD ? size : WORD);
}

/* The tables leave the processor's cache while the agent sleeps, so their misses start together. */
static void find_changes(struct sample_packer *packer, const struct span *span,
			 const uint8_t *words)
{
	const bool order = packer->big_endian;
	uint16_t *change = packer->changes;
	uint64_t previous = 0;

	for (size_t i = 0; i < span->count; i++) {
		uint64_t value = load_u64(words + i * WORD, order);

		if (value != span->reference[i]) {
			*change++ = (uint16_t)i;
			__builtin_prefetch(prediction_after(packer, span, i, previous));
			__builtin_prefetch(&packer->recent.cache[hash(value, TABLE_BITS)]);
		}
		previous = value;
	}
	*change = (uint16_t)span->count;
}

static uint8_t *pack_span(struct sample_packer *packer, struct span span, const uint8_t *words,
			  uint8_t *out)
{
	const bool order = packer->big_endian;
	const uint16_t *change = packer->changes;

	find_changes(packer, &span, words);
	for (size_t i = 0; i < span.count;) {
		size_t start = i;
		uint64_t value = 0;

		while (*change < i)
			change++;
		if (*change > i) {
			i = *change;
			out = put_run(out, SAME_RUN, i - start);
			continue;
		}
		while (i < span.count &&
		       (value = load_u64(words + i * WORD, order)) == *prediction(packer, &span, i))
			learn(packer, &span, i++, value);
		if (i > start) {
			out = put_run(out, PREDICTED_RUN, i - start);
			continue;
		}
		out = put_word(packer, &span, i, value, out);
		learn(packer, &span, i++, value);
	}
	return out;
}

struct sample_shape sample_shape_of(const struct perf_record *record,
				    const struct perf_sample *sample, unsigned stack_pointer)
{
	const uint8_t *start = record->body.data - PERF_HEADER_SIZE;
	struct cursor registers = cursor_over(sample->registers, record->big_endian);

	cursor_array(&registers, stack_pointer, WORD);
	if (!sample->stack.data || !sample->registers.size)
		return (struct sample_shape){.stack_pointer = cursor_u64(&registers)};
	return (struct sample_shape){.tid = (uint32_t)sample->origin.tid,
				     .registers_offset =
					     (uint32_t)(sample->registers.data - WORD - start),
				     .stack_offset = (uint32_t)(sample->stack.data - WORD - start),
				     .stack_pointer = cursor_u64(&registers)};
}

size_t sample_pack(struct sample_packer *packer, struct bytes record,
		   const struct sample_shape *shape, uint8_t *out)
{
	const bool order = packer->big_endian;
	uint64_t words[SHAPE_WORDS] = {[HEAD_WORDS] = record.size / WORD};
	uint8_t stored[sizeof(words)], *at = out;

	if (shape->stack_offset) {
		uint64_t room = load_u64(record.data + shape->stack_offset, order);
		uint64_t valid = room ? load_u64(record.data + record.size - WORD, order) : 0;

		words[HEAD_WORDS] = shape->registers_offset / WORD;
		words[REGISTER_WORDS] = (shape->stack_offset - shape->registers_offset) / WORD;
		words[STACK_WORDS] = MIN(valid, room) / WORD;
		words[DUMP_FULL] = valid >= room;
		words[TID] = shape->tid;
		words[STACK_POINTER] = shape->stack_pointer;
	}
	for (size_t i = 0; i < SHAPE_WORDS; i++)
		store_u64(stored + i * WORD, words[i], order);
	packer->used = true;
	at = pack_span(packer, (struct span){packer->recent.shape, SHAPE_WORDS, 0}, stored, at);
	at = pack_span(packer, head_span(packer), record.data, at);
	if (words[REGISTER_WORDS]) {
		at = pack_span(packer, register_span(packer), record.data + shape->registers_offset,
			       at);
		at = pack_span(packer, stack_span(packer), record.data + shape->stack_offset + WORD,
			       at);
	}
	return (size_t)(at - out);
}

static uint64_t take_literal(struct cursor *in, const struct span *span, size_t i, unsigned token)
{
	unsigned size = (token & 7) < WHOLE_WORD ? token & 7 : WORD;
	uint8_t last[WORD] = {0};
	/* One load, whatever the size: a loop over the bytes is mispredicted. */
	uint64_t zigzag =
		load_u64(cursor_left(in) >= WORD ? in->at : memcpy(last, in->at, cursor_left(in)),
			 LITTLE_ENDIAN_ORDER);

	cursor_skip(in, size);
	zigzag &= size < WORD ? (UINT64_C(1) << 8 * size) - 1 : UINT64_MAX;
	return literal_base(span, i, token >> 3 & 7) + (zigzag >> 1 ^ -(zigzag & 1));
}

/* Leaves the words in the span's reference. */
static bool unpack_span(struct sample_packer *packer, struct span span, struct cursor *in)
{
	for (size_t i = 0; i < span.count && !in->overrun;) {
		unsigned token = cursor_u8(in), kind = token >> 6, low = token & LONG_RUN;

		if (kind == CACHED) {
			learn(packer, &span, i++, packer->recent.cache[low << 8 | cursor_u8(in)]);
		} else if (kind == LITERAL) {
			learn(packer, &span, i, take_literal(in, &span, i, token));
			i++;
		} else {
			uint64_t more = low == LONG_RUN ? cursor_varint(in) : 0;

			if (more > RECORD_WORDS || 1 + low + more > span.count - i)
				return false;
			size_t end = i + 1 + low + more;

			for (; kind == PREDICTED_RUN && i < end; i++)
				learn(packer, &span, i, *prediction(packer, &span, i));
			i = end;
		}
	}
	return !in->overrun;
}

static bool unpack_into(struct sample_packer *packer, struct span span, struct cursor *in,
			uint8_t **out)
{
	if (!unpack_span(packer, span, in))
		return false;
	if (packer->big_endian == NATIVE_ORDER) {
		memcpy(*out, span.reference, span.count * WORD);
	} else {
		for (size_t i = 0; i < span.count; i++)
			store_u64(*out + i * WORD, span.reference[i], packer->big_endian);
	}
	*out += span.count * WORD;
	return true;
}

static bool unpack_user_state(struct sample_packer *packer, struct cursor *in, uint8_t **out)
{
	const uint64_t *shape = packer->recent.shape;
	/* One spare word shows, as in the kernel's record, that the dump did not fill its room. */
	uint64_t valid = shape[STACK_WORDS] * WORD, room = valid + (shape[DUMP_FULL] ? 0 : WORD);

	if (!unpack_into(packer, register_span(packer), in, out))
		return false;
	store_u64(*out, room, packer->big_endian);
	*out += WORD;
	if (!room)
		return true;
	if (!unpack_into(packer, stack_span(packer), in, out))
		return false;
	memset(*out, 0, room - valid);
	*out += room - valid;
	store_u64(*out, valid, packer->big_endian);
	*out += WORD;
	return true;
}

static bool shape_fits(const uint64_t *shape)
{
	uint64_t words = shape[HEAD_WORDS];

	if (!words || (words | shape[REGISTER_WORDS] | shape[STACK_WORDS]) > RECORD_WORDS)
		return false;
	if (shape[REGISTER_WORDS]) {
		uint64_t room = shape[STACK_WORDS] + !shape[DUMP_FULL];

		words += shape[REGISTER_WORDS] + 1 + (room ? room + 1 : 0);
	}
	return words <= RECORD_WORDS;
}

/* Flattened: for a short record, passing spans around cost as much as decoding them. */
__attribute__((flatten)) size_t sample_unpack(struct sample_packer *packer, struct cursor *chunk,
					      uint8_t record[PERF_RECORD_MAX_SIZE])
{
	uint64_t *shape = packer->recent.shape;
	uint8_t *out = record;

	packer->used = true;
	if (!unpack_span(packer, (struct span){shape, SHAPE_WORDS, 0}, chunk) ||
	    !shape_fits(shape) || !unpack_into(packer, head_span(packer), chunk, &out) ||
	    (shape[REGISTER_WORDS] && !unpack_user_state(packer, chunk, &out)))
		return 0;
	store_u16(record + offsetof(struct perf_event_header, size), (uint16_t)(out - record),
		  packer->big_endian);
	return (size_t)(out - record);
}

#include "common/stack_filter.h"

#include "common/second_dump.h"
#include "common/util.h"

enum {
	/* s390x saves a frame's address in the frame, and x86-64 has frames below the stack
	 * pointer. */
	STACK_BELOW = 256,
	STACK_ABOVE = 8 << 20,
	SMALL_NUMBER = 64 << 10,
};

/* The first span that does not end before the address. */
static size_t span_from(const struct code_set *set, uint64_t address)
{
	size_t low = 0, high = set->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (set->spans[middle].end < address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static bool make_room(struct code_set *set)
{
	if (set->count < set->capacity)
		return true;
	size_t capacity = MAX(2 * set->capacity, 64);
	struct code_span *grown = realloc(set->spans, capacity * sizeof(*grown));

	if (grown) {
		set->spans = grown;
		set->capacity = capacity;
	}
	return grown;
}

bool code_set_add(struct code_set *set, uint64_t start, uint64_t end)
{
	uint64_t first_chunk = start >> CODE_CHUNK_BITS;
	uint64_t chunks = MIN((end >> CODE_CHUNK_BITS) - first_chunk + 1, CODE_CHUNK_SLOTS);

	if (!make_room(set))
		return false;
	while (chunks--)
		set->chunks[(first_chunk + chunks) % CODE_CHUNK_SLOTS] = true;
	size_t first = span_from(set, start), after = first;

	for (; after < set->count && set->spans[after].start <= end; after++) {
		start = MIN(start, set->spans[after].start);
		end = MAX(end, set->spans[after].end);
	}
	memmove(set->spans + first + 1, set->spans + after,
		(set->count - after) * sizeof(*set->spans));
	set->spans[first] = (struct code_span){start, end};
	set->count += first + 1 - after;
	return true;
}

void code_set_clear(struct code_set *set)
{
	free(set->spans);
	memset(set, 0, sizeof(*set));
}

/* A span's end counts: it is the return address of a call in the last instruction. */
static __attribute__((noinline)) bool search_code(struct code_set *set, uint64_t address)
{
	size_t at = span_from(set, address);
	uint64_t page = address >> CODE_PAGE_BITS;

	if (at == set->count || set->spans[at].start > address)
		return false;
	if (address < set->spans[at].end)
		set->pages[page % CODE_PAGE_SLOTS] = ~page;
	return true;
}

static inline bool is_code(struct code_set *set, uint64_t address)
{
	uint64_t page = address >> CODE_PAGE_BITS;

	return set->chunks[(address >> CODE_CHUNK_BITS) % CODE_CHUNK_SLOTS] && page &&
	       (set->pages[page % CODE_PAGE_SLOTS] == ~page || search_code(set, address));
}

/* The loader and the vDSO lie near the top of the address space, so they tell its width. */
static uint64_t address_mask(const struct stack_filter *filter)
{
	const struct code_set *set = filter->code;

	if (filter->is_32_bit)
		return UINT32_MAX;
	if (!filter->signs_pointers || !set->count)
		return UINT64_MAX;
	return UINT64_MAX >> __builtin_clzll((set->spans[set->count - 1].end - 1) | 1);
}

/* Unwinding only moves up the stack, so a pointer down from where it is kept is a dead one. */
static inline bool is_up_the_stack(uint64_t place, uint64_t address)
{
	return address - (place - STACK_BELOW) < STACK_BELOW + STACK_ABOVE;
}

/* Inlined for each word size and byte order, as every word of every dump passes through it. */
static inline __attribute__((always_inline)) void filter_words(const struct stack_filter *filter,
							       struct bytes dump, uint8_t *out,
							       size_t size, bool big_endian)
{
	const uint64_t mask = address_mask(filter), stack_pointer = filter->stack_pointer;
	struct code_set *code = filter->code;
	size_t at = 0;

	for (; at + size <= dump.size; at += size) {
		uint64_t word = load_uint(dump.data + at, size, big_endian);
		uint64_t kept = is_up_the_stack(stack_pointer + at, word) ? word : 0;

		if (is_code(code, word & mask))
			kept = word;
		if (size == sizeof(uint64_t))
			store_u64(out + at, kept, big_endian);
		else
			store_u32(out + at, (uint32_t)kept, big_endian);
	}
	memset(out + at, 0, dump.size - at);
}

void filter_stack(const struct stack_filter *filter, struct bytes dump, uint8_t *out)
{
	if (filter->is_32_bit)
		filter_words(filter, dump, out, sizeof(uint32_t), filter->big_endian);
	else if (filter->big_endian)
		filter_words(filter, dump, out, sizeof(uint64_t), true);
	else
		filter_words(filter, dump, out, sizeof(uint64_t), false);
}

static void filter_registers(const struct stack_filter *filter, struct bytes registers,
			     uint8_t *out)
{
	const uint64_t mask = address_mask(filter),
		       width = filter->is_32_bit ? UINT32_MAX : UINT64_MAX;

	for (uint64_t at = 0, bit = 1; at < registers.size; at += sizeof(uint64_t), bit <<= 1) {
		uint64_t value = load_u64(registers.data + at, filter->big_endian);
		/* While it probes a large frame, a function counts from where that will end. */
		bool is_below = filter->stack_pointer - (value & width) < STACK_ABOVE;
		bool needed = is_below || filter->whole & bit ||
			      (filter->counts & bit && value < SMALL_NUMBER) ||
			      is_up_the_stack(filter->stack_pointer, value & width) ||
			      is_code(filter->code, value & mask);

		store_u64(out + at, needed ? value : 0, filter->big_endian);
	}
}

/* In code without frame pointers, the kernel's walk lists any data that it comes across. */
static void filter_call_chain(const struct stack_filter *filter, struct bytes chain, uint8_t *out)
{
	const uint64_t mask = address_mask(filter);
	size_t user_depth = 0;

	for (size_t at = 0; at < chain.size; at += sizeof(uint64_t)) {
		uint64_t entry = load_u64(chain.data + at, filter->big_endian);
		/* The first after the marker is where the thread stood, mapped or not. */
		bool needed = user_depth < 2 || is_code(filter->code, entry & mask);

		user_depth += user_depth || entry == (uint64_t)PERF_CONTEXT_USER;
		store_u64(out + at, needed ? entry : 0, filter->big_endian);
	}
}

struct code_span goroutine_told_by(const tw_PerfAttr *attr, const struct perf_sample *sample,
				   bool big_endian)
{
	struct bytes facts = is_second_dump(attr) ? sample->callchain : (struct bytes){0};

	return (struct code_span){go_fact(facts, GO_GOROUTINE_LOW, big_endian),
				  go_fact(facts, GO_GOROUTINE_HIGH, big_endian)};
}

/* The way back from a signal or the vDSO. It is a pass of its own, to cost other programs nothing.
 */
static void keep_pointers_to_goroutine(const struct stack_filter *filter, const uint8_t *words,
				       const uint8_t *end, uint8_t *out)
{
	const struct code_span stack = filter->goroutine;

	for (; words + sizeof(uint64_t) <= end; words += sizeof(uint64_t), out += sizeof(uint64_t))
		if (load_u64(words, filter->big_endian) - stack.start < stack.end - stack.start)
			memcpy(out, words, sizeof(uint64_t));
}

void filter_sample(const struct stack_filter *filter, struct bytes record,
		   const struct perf_sample *sample, uint8_t *copy)
{
	const struct code_span goroutine = filter->goroutine;
	const bool on_goroutine =
		filter->stack_pointer - goroutine.start < goroutine.end - goroutine.start;
	struct bytes dump = sample->stack;
	/* The record ends in the size of the dump's valid part. */
	size_t last_word = record.size - sizeof(uint64_t);

	memcpy(copy, record.data, dump.data ? (size_t)(dump.data - record.data) : last_word);
	memcpy(copy + last_word, record.data + last_word, sizeof(uint64_t));
	if (sample->callchain.size)
		filter_call_chain(filter, sample->callchain,
				  copy + (sample->callchain.data - record.data));
	if (sample->registers.size)
		filter_registers(filter, sample->registers,
				 copy + (sample->registers.data - record.data));
	if (!dump.data || !dump.size)
		return;
	/* Other goroutines' stacks and the heap lie above. */
	if (on_goroutine && goroutine.end - filter->stack_pointer < dump.size) {
		dump.size = (size_t)(goroutine.end - filter->stack_pointer);
		store_u64(copy + last_word, dump.size, filter->big_endian);
	}
	filter_stack(filter, dump, copy + (dump.data - record.data));
	if (goroutine.end && !on_goroutine && sample->registers.size)
		keep_pointers_to_goroutine(filter, sample->registers.data, dump.data + dump.size,
					   copy + (sample->registers.data - record.data));
}

#include "agent/target/user_chain.h"

#include "common/frame_chain.h"

enum {
	WORD = sizeof(uint64_t),
	OPENING_WORDS = 2, /* of the user part: its marker, and where the thread stood */
};

/* The filter has zeroed each entry that is not in code. */
static bool leads_beyond_dump(struct frame_chain dumped, const uint8_t *entries, size_t count)
{
	size_t index = OPENING_WORDS;
	uint64_t address;

	while (index < count && frame_chain_next(&dumped, &address))
		index++;
	return index < count && load_u64(entries + index * WORD, NATIVE_ORDER);
}

struct bytes user_chain_trim(const struct user_registers *registers, struct bytes record,
			     const struct perf_sample *sample, uint8_t *copy,
			     struct sample_shape *shape)
{
	const struct bytes whole = {copy, record.size};
	size_t count = sample->callchain.size / WORD, kept = 0;

	while (kept < count && load_u64(sample->callchain.data + kept * WORD, NATIVE_ORDER) !=
				       (uint64_t)PERF_CONTEXT_USER)
		kept++;
	if (kept == count || !shape->stack_offset)
		return whole;
	uint8_t *chain = copy + (sample->callchain.data - record.data), *user = chain + kept * WORD;
	struct frame_chain dumped = {
		sample->stack, shape->stack_pointer,
		load_u64(sample->registers.data + registers->frame_pointer * (size_t)WORD,
			 NATIVE_ORDER)};
	uint32_t cut = (uint32_t)((count - kept) * WORD);

	if (sample->register_abi == PERF_SAMPLE_REGS_ABI_64 &&
	    leads_beyond_dump(dumped, user, count - kept))
		return whole;
	store_u64(chain - WORD, kept, NATIVE_ORDER);
	/* Unpacking works the size out anew, and one that changes would only cost bytes. */
	store_u16(copy + offsetof(struct perf_event_header, size), 0, NATIVE_ORDER);
	memmove(copy + cut, copy, (size_t)(user - copy));
	shape->registers_offset -= cut;
	shape->stack_offset -= cut;
	return (struct bytes){copy + cut, record.size - cut};
}

#include "host/layouts/perf_builder.h"
#include "host/model/target_state.h"
#include "tests/unit/unit.h"

enum {
	SPACE = 200
};

static const uint64_t base = UINT64_MAX - SPACE + 1;

static void apply(struct target *target, struct code_change change, bool big_endian, size_t cut)
{
	AUTO(buffer_free) struct buffer bytes = {0};
	struct perf_builder builder = {&bytes, big_endian, 0};

	perf_begin(&builder, PERF_RECORD_KSYMBOL, 0);
	perf_add_u64(&builder, change.start);
	perf_add_u32(&builder, change.size);
	buffer_add_uint(&bytes, change.type, sizeof(change.type), big_endian);
	buffer_add_uint(&bytes, change.flags, sizeof(change.flags), big_endian);
	perf_add_string(&builder, change.name);
	struct perf_record record = perf_record_over(buffer_bytes(&bytes), big_endian);

	record.body.size -= cut;
	transient_code_apply(&target->state->transient_code, &record);
}

/* Each address has the start of the code that covers it, or 0. */
static void apply_plainly(uint64_t *starts, struct code_change change)
{
	for (size_t at = change.start - base; at < change.start - base + change.size; at++) {
		uint64_t replaced = starts[at];

		for (size_t i = 0; replaced && i < SPACE; i++)
			starts[i] = starts[i] == replaced ? 0 : starts[i];
	}
	for (size_t i = 0; !change.flags && i < change.size; i++)
		starts[change.start - base + i] = change.start;
}

TEST(random_changes_at_the_top_of_memory_agree_with_a_plain_table)
{
	struct target_state state = {0};
	struct target target = {.state = &state};
	uint64_t starts[SPACE] = {0};
	size_t wrong = 0;

	for (uint64_t turn = 1; turn < 3000; turn++) {
		uint64_t dice = hash_mix(turn);
		struct code_change change = {base + dice % SPACE, (dice >> 16) % 30,
					     PERF_RECORD_KSYMBOL_TYPE_BPF, (dice >> 32) % 3 == 0,
					     "program"};
		size_t cut = turn % 7 ? 0 : 1 + (dice >> 40) % 24;

		apply(&target, change, turn % 2, cut);
		if (!cut && dice % SPACE + change.size <= SPACE)
			apply_plainly(starts, change);
		for (size_t i = 0; i < SPACE; i++) {
			const struct code_change *code = transient_code_at(&target, base + i);

			wrong += (code ? code->start : 0) != starts[i];
		}
	}
	CU_ASSERT_EQUAL(wrong, 0);
	transient_code_free(&state.transient_code);
}

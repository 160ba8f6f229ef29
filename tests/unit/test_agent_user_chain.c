/* The agent keeps the kernel's walk of a user stack only where it tells more than the dump. */
#include "agent/target/user_chain.h"
#include "common/util.h"
#include "tests/unit/unit.h"

enum {
	SP = 0x7000,
	KERNEL_ADDRESS = 0xaaa0,
	PC = 0x1000,
	CALLER = 0x1100,
	BEYOND = 0x1200,
	USER_WORDS = 4,
};

struct record {
	uint64_t header, count, chain[2 + USER_WORDS];
	uint64_t abi, registers[2], room, dump[4], valid;
};

/* The dump has one frame record, and the kernel's walk one entry after it. */
static struct bytes trim(struct record *copy, uint64_t saved_frame_pointer, uint64_t last_entry,
			 struct sample_shape *shape)
{
	const struct record record = {.count = ARRAY_SIZE(record.chain),
				      .chain = {(uint64_t)PERF_CONTEXT_KERNEL, KERNEL_ADDRESS,
						(uint64_t)PERF_CONTEXT_USER, PC, CALLER,
						last_entry},
				      .registers = {SP, SP},
				      .dump = {saved_frame_pointer, CALLER, 0, BEYOND}};
	const struct perf_sample sample = {
		.callchain = {(const uint8_t *)record.chain, sizeof(record.chain)},
		.register_abi = PERF_SAMPLE_REGS_ABI_64,
		.registers = {(const uint8_t *)record.registers, sizeof(record.registers)},
		.stack = {(const uint8_t *)record.dump, sizeof(record.dump)}};

	*copy = record;
	*shape = (struct sample_shape){.registers_offset = offsetof(struct record, abi),
				       .stack_offset = offsetof(struct record, room),
				       .stack_pointer = SP};
	return user_chain_trim(&(struct user_registers){.frame_pointer = 1},
			       (struct bytes){(const uint8_t *)&record, sizeof(record)}, &sample,
			       (uint8_t *)copy, shape);
}

TEST(a_walk_that_stays_in_the_dump_is_cut_out)
{
	struct record copy;
	struct sample_shape shape;
	struct bytes left = trim(&copy, SP + 16, BEYOND, &shape);
	const uint64_t *words = (const uint64_t *)left.data;

	CU_ASSERT_EQUAL(left.size, sizeof(copy) - USER_WORDS * sizeof(uint64_t));
	CU_ASSERT_EQUAL(words[1], 2);
	CU_ASSERT_EQUAL(words[3], KERNEL_ADDRESS);
	CU_ASSERT_PTR_EQUAL(left.data + shape.registers_offset, &copy.abi);
	CU_ASSERT_PTR_EQUAL(&words[4], &copy.abi);
	CU_ASSERT_PTR_EQUAL(left.data + shape.stack_offset, &copy.room);
}

TEST(a_walk_to_another_stack_is_kept_if_it_finds_code)
{
	struct record copy;
	struct sample_shape shape;

	CU_ASSERT_EQUAL(trim(&copy, SP - 0x100, BEYOND, &shape).size, sizeof(copy));
	CU_ASSERT_EQUAL(trim(&copy, SP + 0x100, BEYOND, &shape).size, sizeof(copy));
	CU_ASSERT_EQUAL(shape.stack_offset, offsetof(struct record, room));
	CU_ASSERT(trim(&copy, SP + 0x100, 0, &shape).size < sizeof(copy));
}

#include <dwarf.h>

#include "host/unwind/exidx.h"
#include "host/unwind/frame_state.h"
#include "tests/unit/unit.h"

#define BYTES(...)                                                                                 \
	((struct bytes){(const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__})})
#define OPERATIONS(...)                                                                            \
	(&(struct expression){(const Dwarf_Op[]){__VA_ARGS__},                                     \
			      ARRAY_SIZE(((const Dwarf_Op[]){__VA_ARGS__}))})
#define OP(name, value)                                                                            \
	{                                                                                          \
		.atom = DW_OP_##name, .number = (Dwarf_Word)(value)                                \
	}

enum {
	STACK_START = 0x1000,
	STACK_WORDS = 64,
	FIRST_WORD = 0x500,
	ARM_SP = 13,
	ARM_LR = 14,
	ARM_PC = 15,
};

/* Register N holds N, and word N of the stack holds FIRST_WORD + N. */
static struct frame_state state_of(const struct arch *arch, bool big_endian)
{
	static uint8_t stack[STACK_WORDS * 8];
	struct frame_state state = {
		.arch = arch,
		.known = UINT64_MAX,
		.memory = {stack, (size_t)STACK_WORDS * arch->word_size},
		.memory_start = STACK_START,
		.big_endian = big_endian,
	};

	for (size_t i = 0; i < STACK_WORDS; i++) {
		if (arch->word_size == 4)
			store_u32(stack + 4 * i, FIRST_WORD + i, big_endian);
		else
			store_u64(stack + 8 * i, FIRST_WORD + i, big_endian);
	}
	for (unsigned slot = 0; slot < SLOT_COUNT; slot++)
		state.registers[slot] = slot;
	state.registers[arch->sp_slot] = STACK_START;
	return state;
}

static struct frame_state after_exidx(struct bytes instructions, uint64_t r7)
{
	struct frame_state state = state_of(&arch_arm, false);
	struct rule rule;

	state.registers[7] = r7;
	CU_ASSERT_FATAL(exidx_translate(instructions, &rule));
	CU_ASSERT_EQUAL(frame_step(&state, &rule, true), STEP_DONE);
	return state;
}

TEST(exidx_skips_locals_and_vector_registers_then_pops)
{
	/* vsp += 8; vpop {d8-d9}; pop {r4-r6, lr} */
	struct frame_state state = after_exidx(BYTES(0x01, 0xc9, 0x81, 0xaa, 0xb0, 0xff), 7);

	CU_ASSERT_EQUAL(state.registers[4], FIRST_WORD + 6);
	CU_ASSERT_EQUAL(state.registers[7], 7);
	CU_ASSERT_EQUAL(state.registers[ARM_PC], FIRST_WORD + 9);
	CU_ASSERT_EQUAL(state.registers[ARM_SP], STACK_START + 40);
}

TEST(exidx_starts_from_a_frame_pointer)
{
	/* vsp = r7; vsp -= 4; pop {r7, lr} */
	struct frame_state state = after_exidx(BYTES(0x97, 0x40, 0x84, 0x08), STACK_START + 44);

	CU_ASSERT_EQUAL(state.registers[7], FIRST_WORD + 10);
	CU_ASSERT_EQUAL(state.registers[ARM_PC], FIRST_WORD + 11);
}

TEST(exidx_of_a_leaf_returns_through_the_link_register)
{
	CU_ASSERT_EQUAL(after_exidx(BYTES(0xb0), 7).registers[ARM_PC], ARM_LR);
}

TEST(exidx_refuses_what_is_reserved_or_cut)
{
	struct rule rule;

	CU_ASSERT_FALSE(exidx_translate(BYTES(0x80, 0x00), &rule));
	CU_ASSERT_FALSE(exidx_translate(BYTES(0x9d), &rule));
	CU_ASSERT_FALSE(exidx_translate(BYTES(0xb4), &rule));
	CU_ASSERT_FALSE(exidx_translate(BYTES(0x84), &rule));
}

TEST(any_exidx_rule_stays_inside_the_dump)
{
	unsigned seed = 1, done = 0;

	for (int turn = 0; turn < 20000; turn++) {
		struct frame_state state = state_of(&arch_arm, false);
		uint8_t instructions[4];
		struct rule rule;

		for (size_t i = 0; i < sizeof(instructions); i++)
			instructions[i] = (uint8_t)rand_r(&seed);
		if (exidx_translate((struct bytes){instructions, sizeof(instructions)}, &rule) &&
		    frame_step(&state, &rule, false) == STEP_DONE) {
			CU_ASSERT(state.registers[ARM_SP] > STACK_START);
			CU_ASSERT(state.registers[ARM_PC] - FIRST_WORD < STACK_WORDS ||
				  rule.return_slot == ARM_PC);
			done++;
		}
	}
	CU_ASSERT(done > 100);
}

TEST(a_step_that_makes_no_progress_is_refused)
{
	struct frame_state state = state_of(&arch_arm64, false), again = state;
	struct rule rule;

	rule_start(&rule, arch_arm64.sp_slot, 0, 30);
	CU_ASSERT_EQUAL(frame_step(&state, &rule, false), STEP_IMPOSSIBLE);
	rule_saved_at(&rule, 30, 8);
	CU_ASSERT_EQUAL(frame_step(&again, &rule, false), STEP_IMPOSSIBLE);
}

TEST(only_a_needed_register_beyond_the_dump_ends_the_stack)
{
	struct frame_state state = state_of(&arch_x86_64, false);
	struct rule rule;

	rule_start(&rule, 7, 8, 16);
	rule_saved_at(&rule, 16, -8);
	rule_saved_at(&rule, 6, 4096);
	CU_ASSERT_EQUAL(frame_step(&state, &rule, true), STEP_DONE);
	rule.cfa_slot = 6;
	CU_ASSERT_EQUAL(frame_step(&state, &rule, false), STEP_BEYOND_DUMP);
}

TEST(a_register_that_the_epilogue_popped_keeps_its_value)
{
	struct frame_state state = state_of(&arch_x86_64, false);
	struct rule rule;

	rule_start(&rule, 7, 8, 16);
	rule_saved_at(&rule, 16, -8);
	rule_saved_at(&rule, 6, -16);
	CU_ASSERT_EQUAL(frame_step(&state, &rule, true), STEP_DONE);
	CU_ASSERT_EQUAL(state.registers[6], 6);
	CU_ASSERT(state.known >> 6 & 1);
}

TEST(s390x_returns_through_a_floating_point_register)
{
	struct frame_state state = state_of(&arch_s390x, true);
	struct rule rule;

	rule_start(&rule, 15, 160 + 16, 14);
	rule_saved_at(&rule, 6, -112);
	rule.recoveries[rule.count++] = (struct recovery){14, COPIED_TO_SLOT, 17};
	rule.reorders = true;
	CU_ASSERT_EQUAL(frame_step(&state, &rule, true), STEP_DONE);
	CU_ASSERT_EQUAL(state.registers[PC_SLOT], 17);
	CU_ASSERT_EQUAL(state.registers[15], STACK_START + 16);
	CU_ASSERT_EQUAL(state.registers[6], FIRST_WORD + 8);
}

TEST(high_dwarf_numbers_have_slots_only_where_an_architecture_lists_them)
{
	const struct arch ppc64 = {.word_size = 8, .sp_slot = 1, .high_registers = {65}};
	struct frame_state state = state_of(&ppc64, true);
	const struct expression *link = OPERATIONS(OP(bregx, 65));
	uint64_t value = 0;

	CU_ASSERT_EQUAL(arch_slot(&ppc64, 65), FIRST_HIGH_SLOT);
	CU_ASSERT_EQUAL(arch_slot(&ppc64, FIRST_HIGH_SLOT), NO_SLOT);
	CU_ASSERT_EQUAL(arch_dwarf_number(&ppc64, FIRST_HIGH_SLOT), 65);
	CU_ASSERT_EQUAL(arch_dwarf_number(&ppc64, FIRST_HIGH_SLOT + 1), -1);
	CU_ASSERT_EQUAL(expression_evaluate(link, &state, 0, false, &value), STEP_DONE);
	CU_ASSERT_EQUAL(value, FIRST_HIGH_SLOT);
	state = state_of(&arch_arm64, false);
	CU_ASSERT_EQUAL(expression_evaluate(link, &state, 0, false, &value), STEP_IMPOSSIBLE);
}

TEST(each_architecture_agrees_with_its_unwinder)
{
	for (unsigned id = ARCH_UNKNOWN + 1; id < ARCH_COUNT; id++) {
		const struct architecture *row = &architectures[id];
		const struct arch *arch = arch_find(row);
		int sp = 63 - __builtin_clzll(row->perf_stack_pointer);
		int pc = 63 - __builtin_clzll(row->perf_program_counter);

		CU_ASSERT_EQUAL(row->id, id);
		CU_ASSERT_PTR_EQUAL(architecture_of_machine(row->name), row);
		CU_ASSERT_EQUAL(arch->word_size, row->word_size);
		CU_ASSERT_EQUAL(arch->perf_order.list[sp], (int)arch->sp_slot);
		CU_ASSERT_EQUAL(arch->perf_order.list[pc], (int)arch->pc_slot);
	}
}

static uint64_t value_of(const struct frame_state *state, const struct expression *expression)
{
	uint64_t value = 0;

	CU_ASSERT_EQUAL(expression_evaluate(expression, state, 0, false, &value), STEP_DONE);
	return value;
}

TEST(the_expression_of_a_plt_stub)
{
	struct frame_state state = state_of(&arch_x86_64, false);
	const struct expression *plt =
		OPERATIONS(OP(breg7, 8), OP(breg16, 0), OP(lit15, 0), OP(and, 0), OP(lit11, 0),
			   OP(ge, 0), OP(lit3, 0), OP(shl, 0), OP(plus, 0));

	state.registers[16] = 0x4010;
	CU_ASSERT_EQUAL(value_of(&state, plt), STACK_START + 8);
	state.registers[16] = 0x401b;
	CU_ASSERT_EQUAL(value_of(&state, plt), STACK_START + 16);
}

TEST(expressions_use_the_targets_word)
{
	struct frame_state state = state_of(&arch_i386, false);

	CU_ASSERT_EQUAL(value_of(&state, OPERATIONS(OP(breg4, 8), OP(deref, 0))), FIRST_WORD + 2);
	CU_ASSERT_EQUAL(value_of(&state, OPERATIONS(OP(lit1, 0), OP(neg, 0))), UINT32_MAX);
	CU_ASSERT_EQUAL(value_of(&state, OPERATIONS(OP(consts, -1), OP(lit0, 0), OP(lt, 0))), 1);
	CU_ASSERT_EQUAL(value_of(&state, OPERATIONS(OP(lit1, 0), OP(lit2, 0), OP(lit8, 0),
						    OP(rot, 0), OP(drop, 0), OP(minus, 0))),
			7);
}

TEST(broken_expressions_are_refused)
{
	struct frame_state state = state_of(&arch_x86_64, false);
	const struct expression *broken[] = {
		OPERATIONS(OP(plus, 0)),
		OPERATIONS(OP(lit1, 0), OP(lit0, 0), OP(div, 0)),
		OPERATIONS(OP(skip, -3)),
		OPERATIONS(OP(bregx, 99)),
		OPERATIONS(OP(lit1, 0), OP(lit1, 0), OP(call2, 0)),
	};
	uint64_t value;

	for (size_t i = 0; i < ARRAY_SIZE(broken); i++)
		CU_ASSERT_EQUAL(expression_evaluate(broken[i], &state, 0, false, &value),
				STEP_IMPOSSIBLE);
}

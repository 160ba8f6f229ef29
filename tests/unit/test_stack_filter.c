#include "common/stack_filter.h"
#include "common/util.h"
#include "tests/unit/unit.h"

#define STACK UINT64_C(0xffffd0000000)
#define CODE UINT64_C(0xffff80001000)

static uint64_t filtered(struct stack_filter filter, uint64_t word)
{
	size_t size = filter.is_32_bit ? sizeof(uint32_t) : sizeof(uint64_t);
	uint8_t dump[sizeof(word)];

	if (filter.is_32_bit)
		store_u32(dump, (uint32_t)word, filter.big_endian);
	else
		store_u64(dump, word, filter.big_endian);
	filter_stack(&filter, (struct bytes){dump, size}, dump);
	return load_uint(dump, size, filter.big_endian);
}

TEST(only_pointers_to_code_and_up_the_stack_stay)
{
	static struct code_set code;

	code_set_add(&code, CODE, CODE + 0x2000);
	for (int big_endian = 0; big_endian < 2; big_endian++) {
		struct stack_filter filter = {&code, STACK, .big_endian = big_endian};
		const uint64_t kept[] = {CODE, CODE + 0x2000, STACK, STACK - 128, STACK + MIB};
		const uint64_t zeroed[] = {1,
					   CODE - 1,
					   CODE + 0x2001,
					   STACK - 4096,
					   STACK + 64 * MIB,
					   UINT64_MAX,
					   CODE | UINT64_C(0x2a) << 48};

		for (size_t i = 0; i < ARRAY_SIZE(kept); i++)
			CU_ASSERT_EQUAL(filtered(filter, kept[i]), kept[i]);
		for (size_t i = 0; i < ARRAY_SIZE(zeroed); i++)
			CU_ASSERT_EQUAL(filtered(filter, zeroed[i]), 0);
	}
	code_set_clear(&code);
}

TEST(a_signed_return_address_stays_whole)
{
	static struct code_set code;
	const uint64_t address = (CODE + 4) | UINT64_C(0x2a) << 48;

	code_set_add(&code, CODE, CODE + 0x2000);
	CU_ASSERT_EQUAL(
		filtered((struct stack_filter){&code, STACK, .signs_pointers = true}, address),
		address);
	code_set_clear(&code);
}

TEST(a_set_holds_exactly_what_was_added_in_any_order)
{
	enum {
		PAGES = 4096,
		PAGE = 4096
	};
	static struct code_set code;
	static bool is_code[PAGES + 16];
	struct stack_filter filter = {&code, 0xbe000000, .is_32_bit = true};
	unsigned seed = 1;

	for (int round = 0; round < 400; round++) {
		uint64_t first = 1 + (unsigned)rand_r(&seed) % (PAGES - 1),
			 count = 1 + (unsigned)rand_r(&seed) % 15;

		CU_ASSERT(code_set_add(&code, first * PAGE, (first + count) * PAGE));
		memset(is_code + first, true, count);
		for (uint64_t page = round % 7; page < PAGES; page += 7)
			CU_ASSERT_EQUAL(filtered(filter, page * PAGE + 8) != 0, is_code[page]);
	}
	code_set_clear(&code);
}

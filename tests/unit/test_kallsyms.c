#include "tests/unit/ftrace_fixture.h"
#include "tests/unit/unit.h"

static const char *name_at(struct kallsyms *kallsyms, uint64_t address)
{
	struct kernel_symbol symbol;

	return kallsyms_at(kallsyms, address, &symbol) ? symbol.name : "none";
}

TEST(addresses_find_their_symbols)
{
	struct kallsyms *kallsyms = kallsyms_new(fixture_bytes("00001000 A per_cpu_thing\n"
							       "c0008000 T _text\r\n"
							       "c0008000 T alias\n"
							       "\n"
							       "c0008040 t $a\n"
							       "c0008100 T schedule\n"
							       "c0009000 B _end\n"
							       "bf001200 t second\t[fuse]\n"
							       "bf001000 t first\t[fuse]"));
	struct kernel_symbol symbol;

	for (int pass = 0; pass < 2; pass++) { /* the second finds them remembered */
		CU_ASSERT_STRING_EQUAL(name_at(kallsyms, 0xc0008050), "_text");
		CU_ASSERT_STRING_EQUAL(name_at(kallsyms, 0xc0008fff), "schedule");
		CU_ASSERT_STRING_EQUAL(name_at(kallsyms, 0xc1000000), "none");
		CU_ASSERT_STRING_EQUAL(name_at(kallsyms, 0xbff00000), "none");
		CU_ASSERT_STRING_EQUAL(name_at(kallsyms, 0x1000), "none");
	}
	CU_ASSERT(kallsyms_at(kallsyms, 0xbf001010, &symbol) && !strcmp(symbol.name, "first") &&
		  !strcmp(symbol.module, "fuse") && symbol.size == 0x200);
	CU_ASSERT(kallsyms_named(kallsyms, "alias", &symbol) && symbol.address == 0xc0008000 &&
		  !symbol.module && symbol.size == 0x100);
	CU_ASSERT_FALSE(kallsyms_hidden(kallsyms));
	kallsyms_free(kallsyms);
}

TEST(zeroed_addresses_name_nothing)
{
	struct kallsyms *kallsyms =
		kallsyms_new(fixture_bytes("00000000 T _text\n00000000 T last\n"));

	CU_ASSERT(kallsyms_hidden(kallsyms));
	CU_ASSERT_STRING_EQUAL(name_at(kallsyms, 0xc0008000), "none");
	CU_ASSERT_STRING_EQUAL(name_at(NULL, 0xc0008000), "none");
	kallsyms_free(kallsyms);
}

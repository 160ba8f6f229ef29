/* The texts of a probe: its place, its values, and the registers that a static probe names. */
#include "host/base/buffer.h"
#include "host/images/probe/abi.h"
#include "host/images/probe/arguments.h"
#include "host/images/probe/place.h"
#include "tests/unit/unit.h"

static bool same(const char *found, const char *expected)
{
	return found && expected ? strcmp(found, expected) == 0 : found == expected;
}

TEST(places_are_taken_apart)
{
	static const struct place cases[] = {
		{"vfs_read", .function = "vfs_read"},
		{"9p:v9fs_open+0x10", "9p", .function = "v9fs_open", .number = 16},
		{"fs/open.c:12", .file = "fs/open.c", .line = 12},
		{"ext4:inode.c:ext4_*", "ext4", "inode.c", "ext4_*", .is_glob = true},
		{"db::get(char*, int)", .function = "db::get(char*, int)"},
		{"list::operator[]", .function = "list::operator[]"},
		{"0x40", .number = 64},
	};
	AUTO(arena_free) struct arena arena = {0};
	struct error error;
	struct place found;

	for (const struct place *place = cases; place < cases + ARRAY_SIZE(cases); place++) {
		CU_ASSERT(place_parse(&found, place->text, true, &arena, &error));
		CU_ASSERT(same(found.module, place->module) && same(found.file, place->file) &&
			  same(found.function, place->function));
		CU_ASSERT(found.line == place->line && found.number == place->number &&
			  found.is_glob == place->is_glob);
	}
}

TEST(a_file_is_named_by_whole_parts_of_its_path)
{
	CU_ASSERT(path_ends_in("/src/net/queue.c", "./net/queue.c"));
	CU_ASSERT_FALSE(path_ends_in("/src/subnet/queue.c", "net/queue.c"));
}

TEST(fields_are_named_after_their_last_member_while_that_is_free)
{
	static const char *const names[] = {"id", "b_id", "arg3", "grid_1_2", "arg3_2", "own"};
	AUTO(arena_free) struct arena arena = {0};
	AUTO(argument_list_free) argument_list arguments = {0};
	struct error error;

	CU_ASSERT(arguments_parse(&arguments, "a->id  b.id\t%di grid[1][2] $arg3:s32 own=*p",
				  &arena, &error));
	CU_ASSERT_EQUAL_FATAL(arguments.count, ARRAY_SIZE(names));
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		CU_ASSERT_STRING_EQUAL(arguments.items[i].name, names[i]);
}

static void add_random_text(struct buffer *text, unsigned *seed)
{
	static const char *const parts[] = {"a",  "b.c", "$arg", "$retval", "1", "0x", "->",
					    "[",  "]",	 "*",	 ":",	    "=", " ",  "+",
					    "::", "(",	 "%",	 "common_", "r", "$"};

	for (int count = rand_r(seed) % 10; count >= 0; count--)
		buffer_add_text(text, parts[(size_t)rand_r(seed) % ARRAY_SIZE(parts)]);
}

static bool has_distinct_names(const argument_list *arguments)
{
	vector_for_each(argument, arguments)
		for (const struct argument *other = arguments->items; other < argument; other++)
			if (argument->name && same(other->name, argument->name))
				return false;
	return true;
}

TEST(any_text_parses_or_gives_a_usage_error)
{
	unsigned seed = 1;

	for (unsigned round = 0; round < 20000; round++) {
		AUTO(arena_free) struct arena arena = {0};
		AUTO(argument_list_free) argument_list arguments = {0};
		AUTO(buffer_free) struct buffer random = {0};
		struct error error = {0};
		struct place place;

		add_random_text(&random, &seed);

		const char *text = buffer_text(&random);
		const char *named = abi_register_named(round % ARCH_COUNT, text);

		CU_ASSERT(!named || strchr("%\\", *named));
		CU_ASSERT(place_parse(&place, text, round % 2, &arena, &error) || error.usage);
		CU_ASSERT(arguments_parse(&arguments, text, &arena, &error)
				  ? has_distinct_names(&arguments)
				  : error.usage);
	}
}

TEST(an_assemblers_names_give_the_whole_register)
{
	CU_ASSERT_STRING_EQUAL(abi_register_named(ARCH_X86_64, "%r8d"), "%r8");
	CU_ASSERT_STRING_EQUAL(abi_register_named(ARCH_X86_64, "%sil"), "%si");
	CU_ASSERT_STRING_EQUAL(abi_register_named(ARCH_I386, "%al"), "%ax");
	CU_ASSERT_STRING_EQUAL(abi_register_named(ARCH_ARM64, "w3"), "%x3");
	CU_ASSERT_STRING_EQUAL(abi_register_named(ARCH_ARM, "r12"), "%ip");
	CU_ASSERT_PTR_NULL(abi_register_named(ARCH_X86_64, "%ah"));
}

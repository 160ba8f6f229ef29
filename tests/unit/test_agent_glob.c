#include <fnmatch.h>

#include "agent/system/glob.h"
#include "common/util.h"
#include "tests/unit/unit.h"

TEST(globs_match_as_the_c_library_matches_them)
{
	static const char *const parts[] = {"a",    "b",    "_",     "*",   "?",
					    "[ab]", "[!a]", "[a-c]", "[]a]"};
	unsigned seed = 7;
	int matched = 0;

	for (int round = 0; round < 50000; round++) {
		char pattern[32] = "", text[8] = "", *end = pattern;

		for (int i = rand_r(&seed) % 5; i > 0; i--)
			end = stpcpy(end, parts[(size_t)rand_r(&seed) % ARRAY_SIZE(parts)]);
		for (int i = rand_r(&seed) % 6; i-- > 0;)
			text[i] = "abc_"[rand_r(&seed) % 4];
		CU_ASSERT_EQUAL(glob_matches(pattern, text), fnmatch(pattern, text, 0) == 0);
		matched += glob_matches(pattern, text);
	}
	CU_ASSERT_TRUE(matched > 1000);
}

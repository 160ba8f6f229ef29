#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "host/base/json.h"
#include "host/base/map.h"
#include "host/base/text.h"
#include "tests/unit/unit.h"

TEST(a_map_agrees_with_an_array_through_puts_and_removals)
{
	static char values[300];
	void *expected[ARRAY_SIZE(values)] = {0};
	struct map map = {0};
	unsigned seed = 2;

	for (int step = 0; step < 20000; step++) {
		size_t at = (size_t)rand_r(&seed) % ARRAY_SIZE(values);
		void *value = rand_r(&seed) % 2 ? &values[at] : NULL;

		CU_ASSERT_PTR_EQUAL(value ? map_put(&map, at << 12, value)
					  : map_remove(&map, at << 12),
				    expected[at]);
		expected[at] = value;
	}
	for (size_t at = 0; at < ARRAY_SIZE(values); at++)
		CU_ASSERT_PTR_EQUAL(map_get(&map, at << 12), expected[at]);
	map_free(&map, NULL);
}

TEST(equal_texts_are_interned_once)
{
	AUTO(interner_free) struct interner interner = {0};
	const char *first = intern_text(&interner, "a"), *second = intern_text(&interner, "");

	CU_ASSERT_PTR_EQUAL(intern(&interner, "ab", 1), first);
	CU_ASSERT_EQUAL(interned_index(second), 1);
	CU_ASSERT_EQUAL(interned_size(second), 0);
}

static void check_number(uint64_t value)
{
	AUTO(buffer_free) struct buffer out = {0};
	char expected[80];

	text_add_unsigned(&out, value);
	text_add_signed(&out, (int64_t)value);
	text_add_hex(&out, value);
	(void)snprintf(expected, sizeof(expected), "%" PRIu64 "%" PRId64 "%" PRIx64, value,
		       (int64_t)value, value);
	CU_ASSERT_STRING_EQUAL(buffer_text(&out), expected);
}

TEST(numbers_print_as_printf_prints_them)
{
	for (uint64_t power = 1, i = 0; i < 20; i++, power *= 10) {
		check_number(power - 1);
		check_number(power);
	}
	for (uint64_t i = 0; i < 20000; i++) {
		check_number(i);
		check_number(hash_mix(i) >> i % 64);
	}
	check_number(UINT64_C(1) << 63);
	check_number(UINT64_MAX);
}

TEST(json_has_commas_only_between_values)
{
	AUTO(buffer_free) struct buffer out = {0};

	json_open_line(&out, "all");
	json_open_array(&out, "none");
	json_close_array(&out);
	json_open_array(&out, "numbers");
	json_unsigned(&out, NULL, UINT64_MAX);
	json_signed(&out, NULL, INT64_MIN);
	json_hex(&out, NULL, UINT64_MAX);
	json_real(&out, NULL, -1.0 / 3e300);
	json_real(&out, NULL, INFINITY);
	json_open_object(&out, NULL);
	json_close_object(&out);
	json_close_array(&out);
	json_optional_string(&out, "absent", NULL);
	json_key(&out, "a\"");
	json_bool(&out, NULL, false);
	json_string(&out, "text", ",");
	json_close_line(&out);
	json_open_array(&out, NULL);
	json_close_array(&out);
	json_finish(&out);
	CU_ASSERT_STRING_EQUAL(buffer_text(&out),
			       "{\"type\":\"all\",\"none\":[],\"numbers\":[18446744073709551615,"
			       "-9223372036854775808,\"0xffffffffffffffff\",-3.33333e-301,null,{}],"
			       "\"a\\\"\":false,\"text\":\",\"}\n[]");
}

TEST(foreign_text_stays_text_wherever_it_stands)
{
	static const char *const cases[][3] = {
		{"\x1b[2J", "\\x1b[2J", "\\u001b[2J"},
		{"a\nb\"\\", "a\\nb\"\\", "a\\nb\\\"\\\\"},
		{"</script>", "</script>", "\\u003c/script>"},
		{"\xc3\xa9\xf0\x9f\x90\xa7", "\xc3\xa9\xf0\x9f\x90\xa7",
		 "\xc3\xa9\xf0\x9f\x90\xa7"},
		{"\xc2\x9b", "\\xc2\\x9b", "\\u009b"},
		{"\xc0\xaf\xe2", "\\xc0\\xaf\\xe2", "\\ufffd\\ufffd\\ufffd"},
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases) * 40; i++) {
		const char *const *texts = cases[i % ARRAY_SIZE(cases)];
		int indent = (int)(i / ARRAY_SIZE(cases));
		AUTO(buffer_free) struct buffer out = {0};
		AUTO_FREE char *input = format_text("%*s%s", indent, "", texts[0]);
		AUTO_FREE char *expected =
			format_text("%*s%s\"%*s%s\"", indent, "", texts[1], indent, "", texts[2]);

		text_add_printable(&out, input, strlen(input));
		text_add_json(&out, input, strlen(input));
		CU_ASSERT_STRING_EQUAL(buffer_text(&out), expected);
	}
}

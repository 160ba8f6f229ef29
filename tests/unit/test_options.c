#include "common/util.h"
#include "host/base/quantity.h"
#include "host/base/suggest.h"
#include "host/cli/options/options.h"
#include "tests/unit/unit.h"

struct settings {
	bool all;
	const char *target, *depth;
	unsigned count;
};

static const struct option_row rows[] = {
	{"all", 'a', NULL, "", option_flag, offsetof(struct settings, all)},
	{"target", 't', "[NAME=]TARGET", "", option_text, offsetof(struct settings, target)},
	{"depth", 0, "[=N]", "", option_text, offsetof(struct settings, depth)},
	{"count", 'c', "N", "", option_count, offsetof(struct settings, count)},
	{0},
};

static struct settings settings;
static struct operands operands;
static struct error error;

static bool parse(const char *line)
{
	static char text[256], *words[16];
	const struct option_table tables[] = {{NULL, rows, &settings}, {0}};
	int count = 0;

	COPY_TEXT(text, line);
	for (char *rest = text; (words[count] = strsep(&rest, " "));)
		count++;
	settings = (struct settings){0};
	return options_parse(&(struct usage){.tables = tables}, count, words, &operands, &error);
}

TEST(options_and_operands_mix_until_two_dashes)
{
	CU_ASSERT_FATAL(parse("run first -ac3 -t board --depth - -- --count -a"));
	CU_ASSERT(settings.all && settings.count == 3 && !settings.depth);
	CU_ASSERT_STRING_EQUAL(settings.target, "board");
	CU_ASSERT_EQUAL_FATAL(operands.count, 4);
	CU_ASSERT_STRING_EQUAL(operands.words[1], "-");
	CU_ASSERT_STRING_EQUAL(operands.words[2], "--count");
	CU_ASSERT_PTR_NULL(operands.words[4]);
	CU_ASSERT_FATAL(parse("run --depth=4 --target=a=b"));
	CU_ASSERT_STRING_EQUAL(settings.depth, "4");
	CU_ASSERT_STRING_EQUAL(settings.target, "a=b");
}

static bool refused_with(const char *line, const char *words)
{
	return !parse(line) && error.usage && strstr(error.text, words);
}

TEST(a_wrong_option_is_named)
{
	CU_ASSERT(refused_with("run --traget x", "did you mean '--target'"));
	CU_ASSERT(refused_with("run -z", "`tracewire run --help`"));
	CU_ASSERT(refused_with("run --count", "--count needs a value"));
	CU_ASSERT(refused_with("run --all=1", "--all takes no value"));
	CU_ASSERT(refused_with("run -c 0", "-c: '0'"));
	CU_ASSERT(refused_with("run -c 4294967296", "4294967296"));
}

TEST(quantities_are_exact_and_never_overflow)
{
	uint64_t value;

	CU_ASSERT(parse_duration("27.125598123", &value) && value == 27125598123);
	CU_ASSERT(parse_duration(" 30 MS\r\n", &value) && value == 30 * MILLISECOND);
	CU_ASSERT(parse_size("1.5mib", &value) && value == 3 * MIB / 2);
	CU_ASSERT(parse_count("18446744073709551615", &value) && value == UINT64_MAX);
	CU_ASSERT_FALSE(parse_count("18446744073709551616", &value));
	CU_ASSERT_FALSE(parse_duration("999999999999999999999999d", &value));
	CU_ASSERT_FALSE(parse_size("-1", &value) || parse_size(".", &value) ||
			parse_size("1 K B", &value) || parse_count("1.5", &value));
}

static const char *best_for(const char *typed)
{
	struct suggestion suggestion = {.typed = typed};

	suggestion_offer(&suggestion, "record");
	suggestion_offer(&suggestion, "report");
	suggestion_offer(&suggestion, "profile");
	return suggestion.best ? suggestion.best : "";
}

TEST(only_close_words_are_suggested)
{
	CU_ASSERT_STRING_EQUAL(best_for("reprot"), "report");
	CU_ASSERT_STRING_EQUAL(best_for("RECORD"), "record");
	CU_ASSERT_STRING_EQUAL(best_for("prof"), "profile");
	CU_ASSERT_STRING_EQUAL(best_for("banana"), "");
}

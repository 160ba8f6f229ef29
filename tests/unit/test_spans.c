#include "host/analyses/spans/atrace.h"
#include "host/analyses/spans/spans.h"
#include "tests/unit/script.h"
#include "tests/unit/unit.h"

static void describe(void *context, const struct span *span)
{
	buffer_printf(context, "%d@%d", (int)span->duration, (int)span->time);
	if (span->begin)
		buffer_printf(context, " from %d", (int)script_hit_number(span->begin));
	if (span->end)
		buffer_printf(context, " to %d", (int)script_hit_number(span->end));
	buffer_add_char(context, ';');
}

TEST(a_listener_gets_both_records_of_a_span)
{
	static const struct selection selection;
	struct script *script = script_new(true, "0");
	AUTO(buffer_free) struct buffer told = {0};
	struct output output = {0};

	script_hit(script, 0, 100, 5, 1);
	script_hit(script, 0, 130, 5, 2);
	struct analysis analysis = {.timeline = script_open(script, &selection),
				    .selection = &selection,
				    .output = &output};

	analysis_start(&analysis, 0);
	spans_listen(spans_attach(&analysis,
				  &(struct span_options){.custom = {.from = "hit", .to = "hit"}}),
		     (struct span_listener){.ended = describe, .context = &told});
	analysis_run(&analysis);
	CU_ASSERT_STRING_EQUAL(buffer_text(&told), "0@100 to 1;30@100 from 1 to 2;0@130 from 2;");
	analysis_finish(&analysis);
	timeline_close(analysis.timeline);
}

static bool parse(const char *text, struct atrace_marker *marker)
{
	return atrace_parse((struct bytes){(const uint8_t *)text, strlen(text)}, marker);
}

static bool reads_as(const char *text, char type, const char *name, int64_t value)
{
	struct atrace_marker marker;

	return parse(text, &marker) && (char)marker.type == type && marker.value == value &&
	       marker.name.size == strlen(name) &&
	       (!*name || memcmp(marker.name.data, name, marker.name.size) == 0);
}

TEST(markers_follow_androids_convention)
{
	static const char *const others[] = {"",	"\n",	      "B",     "B|",
					     "B|7",	"B|7|",	      "B|x|a", "Exit",
					     "S|7|net", "C|7|depth|", "X|7|a", "C|7|a|-"};
	struct atrace_marker marker;

	CU_ASSERT(reads_as("B|7|draw|left\r\n", 'B', "draw|left", 0));
	CU_ASSERT(reads_as("E", 'E', "", 0));
	CU_ASSERT(reads_as("E|7|draw\n", 'E', "", 0));
	CU_ASSERT(reads_as("S|7|a|b|12\n", 'S', "a|b", 12));
	CU_ASSERT(reads_as("F|7|net|12|category", 'F', "net", 12));
	CU_ASSERT(reads_as("C|7|depth|-3.5", 'C', "depth", -3));
	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		CU_ASSERT_FALSE(parse(others[i], &marker));
}

/* Each text has a block of its own size, so that ASan sees any read beyond it. */
TEST(a_name_lies_within_any_text)
{
	static const char alphabet[] = "BESFCI|||||019-.a\n";
	unsigned seed = 1, parsed = 0;

	for (unsigned round = 0; round < 200000; round++) {
		size_t size = 1 + (size_t)rand_r(&seed) % 10;
		AUTO_FREE uint8_t *text = allocate(size, 1);
		struct atrace_marker marker;

		for (size_t i = 0; i < size; i++)
			text[i] = (uint8_t)alphabet[(size_t)rand_r(&seed) % strlen(alphabet)];
		if (!atrace_parse((struct bytes){text, size}, &marker) || !marker.name.size)
			continue;
		parsed++;
		CU_ASSERT_FATAL(marker.name.data > text &&
				marker.name.data + marker.name.size <= text + size);
	}
	CU_ASSERT(parsed > 100);
}

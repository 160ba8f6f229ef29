/* Cuts and damages the fuzzer's seeds, which tests/support/tracedat.py writes. */
#include "host/model/timeline.h"
#include "tests/unit/ftrace_fixture.h"
#include "tests/unit/unit.h"

#include <stdio.h>

static const char *const seeds[] = {"v6", "v7-zlib", "v7-plain"};

struct outcome {
	size_t events;
	bool failed;
	struct error error;
};

static struct outcome read_events(const char *contents, size_t size)
{
	static const struct selection everything;
	AUTO_FREE uint8_t *copy = memcpy(allocate(size + !size, 1), contents, size);
	AUTO(buffer_free) struct buffer text = {0};
	struct outcome outcome = {.failed = true};
	struct source *source = tracedat_open("seed", (struct bytes){copy, size}, &outcome.error);
	struct timeline *timeline =
		source ? timeline_open(&source, 1, &everything, &outcome.error) : NULL;
	enum source_status status = SOURCE_FAILED;
	const struct record *record;

	while (timeline &&
	       (status = timeline_next(timeline, &record, &outcome.error)) == SOURCE_PIECE) {
		outcome.events += record->type == RECORD_EVENT;
		if (record->type == RECORD_EVENT && record->event->format)
			format_print_named(record->event->format, record->payload, &text);
	}
	outcome.failed = status == SOURCE_FAILED;
	if (timeline)
		timeline_close(timeline);
	return outcome;
}

static void load(const char *seed, struct buffer *contents)
{
	AUTO_FREE char *path = format_text("tests/fuzz/seeds/tracedat/%s", seed);
	FILE *file = fopen(path, "rb");

	CU_ASSERT_PTR_NOT_NULL_FATAL(file);
	contents->size = fread(buffer_room(contents, 64 * KIB), 1, 64 * KIB, file);
	fclose(file);
}

TEST(a_file_cut_at_any_byte_gives_what_it_can_and_the_offset)
{
	for (size_t i = 0; i < ARRAY_SIZE(seeds); i++) {
		AUTO(buffer_free) struct buffer contents = {0};
		size_t most = 0;
		bool told = true;

		load(seeds[i], &contents);
		struct outcome whole = read_events(contents.data, contents.size);

		for (size_t size = 0; size < contents.size && told; size++) {
			struct outcome cut = read_events(contents.data, size);
			AUTO_FREE char *offset = format_text("cut off at offset %zu,", size);

			told = cut.failed && strstr(cut.error.text, offset) && cut.events >= most;
			if (!told)
				fprintf(stderr, "%s at %zu: %zu events, %s\n", seeds[i], size,
					cut.events, cut.error.text);
			most = cut.events;
		}
		CU_ASSERT(!whole.failed && whole.events > 10);
		CU_ASSERT(told);
		CU_ASSERT_EQUAL(most, whole.events);
	}
}

TEST(a_damaged_file_is_read_or_refused_by_name)
{
	for (size_t i = 0; i < ARRAY_SIZE(seeds); i++) {
		AUTO(buffer_free) struct buffer contents = {0};
		bool named = true;

		load(seeds[i], &contents);
		for (int round = 0; round < 1000; round++) {
			AUTO_FREE char *copy = duplicate(contents.data, contents.size);

			for (int flips = 1 + round % 3; flips; flips--)
				copy[fixture_random() % contents.size] = (char)fixture_random();
			struct outcome outcome = read_events(copy, contents.size);

			named &= !outcome.failed || starts_with(outcome.error.text, "seed ");
		}
		CU_ASSERT(named);
	}
}

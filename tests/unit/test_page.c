#include "host/layouts/page_builder.h"
#include "tests/unit/ftrace_fixture.h"
#include "tests/unit/unit.h"

enum {
	EVENT_COUNT = 2000
};

struct entry {
	uint64_t time, lost;
	size_t size;
};

static struct entry random_entry(uint64_t time, size_t page_size)
{
	static const unsigned gap_bits[] = {0, 10, 10, 10, 27, 28, 45};
	unsigned bits = gap_bits[fixture_random() % ARRAY_SIZE(gap_bits)];
	size_t most = fixture_random() % 16 ? 40 : (page_size - 32) / 4;

	return (struct entry){time + (fixture_random() & ((UINT64_C(1) << bits) - 1)),
			      fixture_random() % 50 ? 0 : 1 + fixture_random() % 100000,
			      4 * (1 + fixture_random() % most)};
}

static void check_pages(const struct page_builder *builder, const struct entry *entries)
{
	const struct entry *entry = entries;
	struct page_walker walker;
	struct bytes event;
	bool same = true;

	for (size_t at = 0; at < builder->pages.size; at += builder->layout.size) {
		same &= page_open(
			&walker,
			(struct bytes){(uint8_t *)builder->pages.data + at, builder->layout.size},
			builder->big_endian, builder->layout.long_size);
		for (uint64_t lost = walker.lost_count; page_next(&walker, &event);
		     lost = 0, entry++)
			same &= walker.time == entry->time && event.size == entry->size &&
				lost == entry->lost &&
				event.data[event.size - 1] == (uint8_t)(entry - entries);
		same &= !walker.damaged;
	}
	CU_ASSERT(same);
	CU_ASSERT_EQUAL(entry - entries, EVENT_COUNT);
}

TEST(built_pages_read_back_on_every_kind_of_target)
{
	static const size_t sizes[] = {4 * KIB, 16 * KIB, 64 * KIB};
	static uint8_t payload[64 * KIB];
	static struct entry entries[EVENT_COUNT];

	for (unsigned kind = 0; kind < 4 * ARRAY_SIZE(sizes); kind++) {
		struct page_builder builder = {.layout = {kind & 2 ? 8 : 4, sizes[kind / 4]},
					       .big_endian = kind & 1};
		uint64_t time = UINT64_C(5) << 32;

		for (size_t i = 0; i < EVENT_COUNT; i++) {
			entries[i] = random_entry(time, builder.layout.size);
			time = entries[i].time;
			memset(payload, (uint8_t)i, entries[i].size);
			if (entries[i].lost)
				page_builder_add_loss(&builder, time, entries[i].lost);
			page_builder_add(&builder, time, (struct bytes){payload, entries[i].size});
		}
		page_builder_flush(&builder);
		check_pages(&builder, entries);
		page_builder_free(&builder);
	}
}

TEST(an_event_larger_than_a_page_is_refused_and_a_last_loss_is_kept)
{
	static const uint8_t payload[4096];
	struct page_builder builder = {.layout = {8, 4096}};
	struct page_walker walker;

	CU_ASSERT_FALSE(page_builder_add(&builder, 1, (struct bytes){payload, 4073}));
	page_builder_add_loss(&builder, 7, 0);
	page_builder_flush(&builder);
	CU_ASSERT(page_open(&walker, buffer_bytes(&builder.pages), false, 8));
	CU_ASSERT(walker.lost && !walker.lost_count && walker.time == 7);
	page_builder_free(&builder);
}

TEST(a_big_endian_page_as_the_kernel_writes_it)
{
	static const char page[] = "\x08\0\0\0\0\0\0\x10"	  /* time, with a top bit */
				   "\xff\xff\xff\xff\xc0\0\0\x28" /* sign-extended flags */
				   "\x08\0\0\x05"
				   "abcd" /* an event after 5 ns */
				   "\xe8\0\0\x09"
				   "\0\0\0\x08"
				   "gone" /* a discarded event */
				   "\xf8\0\0\x40"
				   "\0\0\0\0" /* an absolute time */
				   "\0\0\0\x01"
				   "\0\0\0\x08"
				   "long"		 /* the long form */
				   "\0\0\0\0\0\0\0\x2a"; /* the count of lost events */
	struct page_walker walker;
	struct bytes event;

	CU_ASSERT_FATAL(page_open(&walker, (struct bytes){(const uint8_t *)page, sizeof(page) - 1},
				  true, 8));
	CU_ASSERT_EQUAL(walker.lost_count, 42);
	CU_ASSERT(page_next(&walker, &event) && !memcmp(event.data, "abcd", 4));
	CU_ASSERT_EQUAL(walker.time, UINT64_C(0x0800000000000015));
	CU_ASSERT(page_next(&walker, &event) && event.size == 4 && !memcmp(event.data, "long", 4));
	CU_ASSERT_EQUAL(walker.time, UINT64_C(0x0800000000000041));
	CU_ASSERT(!page_next(&walker, &event) && !walker.damaged);
}

TEST(a_page_of_zeros_is_empty)
{
	static const uint8_t page[4096];
	struct page_walker walker;
	struct bytes event;

	CU_ASSERT(page_open(&walker, (struct bytes){page, sizeof(page)}, false, 8));
	CU_ASSERT(!page_next(&walker, &event) && !walker.damaged && !walker.lost);
}

TEST(no_event_of_a_random_page_lies_outside_it)
{
	bool inside = true;

	for (int round = 0; round < 20000; round++) {
		size_t size = 12 + fixture_random() % 200;
		AUTO_FREE uint8_t *page = allocate(size, 1);
		struct page_walker walker;
		struct bytes event;

		for (size_t i = 0; i < size; i++)
			page[i] = fixture_random() % 2 ? (uint8_t)fixture_random() : 0;
		store_u32(page + 8, (uint32_t)(fixture_random() % size), round & 1);
		page_open(&walker, (struct bytes){page, size}, round & 1, 4);
		while (page_next(&walker, &event))
			inside &= event.size >= 4 && event.data + event.size <= page + size;
	}
	CU_ASSERT(inside);
}

TEST(the_layout_comes_from_header_page)
{
	struct page_layout layout;

	CU_ASSERT(page_layout_parse(&layout, fixture_bytes(FIELD(" local_t commit", 8, 4, 1) FIELD(
						     " char data", 12, 16372, 0))));
	CU_ASSERT(layout.long_size == 4 && layout.size == 16384);
	CU_ASSERT_FALSE(
		page_layout_parse(&layout, fixture_bytes(FIELD(" local_t commit", 8, 3, 1))));
}

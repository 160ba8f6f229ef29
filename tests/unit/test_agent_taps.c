#include "agent/ftrace/taps.h"
#include "common/util.h"
#include "tests/unit/unit.h"

enum {
	ID = 700
};

/* As a little-endian kernel with 8-byte longs lays a kprobe's event out. */
struct __attribute__((packed)) counted_entry {
	uint32_t header;
	uint16_t id, unused[3];
	uint64_t probe_address;
	int32_t count;
	char bytes[12];
};

static struct counted_entry trimmed(uint16_t id, int32_t count)
{
	struct counted_entry entry = {sizeof(entry) / 4 - 1, id, .count = count,
				      .bytes = "hello world"};

	taps_forget();
	CU_ASSERT(taps_add(&(tw_AddProbe){.counted_unit = 1}, ID));
	taps_trim((uint8_t *)&entry, sizeof(entry), sizeof(uint64_t));
	return entry;
}

TEST(what_follows_the_counted_bytes_is_zeroed)
{
	CU_ASSERT(memcmp(trimmed(ID, 5).bytes, (char[12]){"hello"}, 12) == 0);
	CU_ASSERT(memcmp(trimmed(ID, -2).bytes, (char[12]){0}, 12) == 0);
	CU_ASSERT_STRING_EQUAL(trimmed(ID, INT32_MAX).bytes, "hello world");
	CU_ASSERT_STRING_EQUAL(trimmed(ID + 1, 5).bytes, "hello world");
}

TEST(any_page_is_only_blanked_and_within_its_bounds)
{
	unsigned seed = 1, blanked = 0, changed = 0;

	taps_forget();
	taps_add(&(tw_AddProbe){.counted_unit = 8}, 1);
	taps_add(&(tw_AddProbe){.counted_unit = 1, .on_return = true}, 2);
	taps_add(&(tw_AddProbe){.list_length = 3}, 3);
	for (int round = 0; round < 20000; round++) {
		uint8_t before[256];
		size_t size = 1 + (size_t)rand_r(&seed) % sizeof(before);

		for (size_t i = 0; i < size; i++)
			before[i] = i % 2 && rand_r(&seed) % 4 ? 0 : (uint8_t)(rand_r(&seed) % 32);
		AUTO_FREE uint8_t *page = memcpy(malloc(MAX(size, 1)), before, size);

		taps_trim(page, size, round % 2 ? 4 : 8);
		for (size_t i = 0; i < size; i++) {
			changed += page[i] != before[i];
			/* A list's pointers become ones. */
			blanked += page[i] != before[i] && page[i] <= 1;
		}
	}
	CU_ASSERT(blanked > 0);
	CU_ASSERT_EQUAL(changed, blanked);
}

#include "host/images/jit_dump.h"
#include "tests/unit/unit.h"

enum {
	LOADS = 60,
	BASE = 4000, /* so that functions cross a page */
	CLOCK_OFFSET = 1000,
};

struct load {
	uint64_t start, size;
};

/* Each digit of `sizes` is the size of a field. */
static void put(struct buffer *out, bool big_endian, const char *sizes, const uint64_t *values)
{
	for (; *sizes; sizes++)
		buffer_add_uint(out, *values++, (size_t)(*sizes - '0'), big_endian);
}

/* Function N is loaded at time N, and is named by the letter that N gives. */
static void write_dump(struct buffer *out, bool big_endian, struct load *loads, unsigned *seed)
{
	put(out, big_endian, "44444488", (uint64_t[]){0x4a695444, 1, 40, 0, 0, 7, 0, 0});
	for (uint64_t i = 0; i < LOADS; i++) {
		uint64_t start = BASE + rand_r(seed) % 200, size = 1 + rand_r(seed) % 40;

		loads[i] = (struct load){start, size};
		put(out, big_endian, "448448888",
		    (uint64_t[]){0, 58 + size, i, 7, 7, start, start, size, i});
		put(out, big_endian, "11", (uint64_t[]){'A' + i, 0});
		buffer_fill(out, (char)i, size);
		put(out, big_endian, "448", (uint64_t[]){99, 16, i}); /* of an unknown kind */
	}
}

static int plain_search(const struct load *loads, uint64_t address, int time)
{
	int found = -1;

	for (int i = 0; i < LOADS; i++)
		if (address - loads[i].start < loads[i].size && (found < 0 || i <= time))
			found = i;
	return found;
}

TEST(a_dump_in_any_parts_and_byte_order_agrees_with_a_plain_search)
{
	for (unsigned round = 0, seed = 1; round < 20; round++) {
		AUTO(buffer_free) struct buffer file = {0};
		AUTO(jit_dump_free) struct jit_dump dump = {0};
		struct load loads[LOADS];
		unsigned wrong = 0;

		write_dump(&file, round % 2, loads, &seed);
		for (size_t at = 0, size; at < file.size; at += size) {
			size = 1 + rand_r(&seed) % 150;
			size = MIN(size, file.size - at);
			jit_dump_add(&dump, at, (struct bytes){(uint8_t *)file.data + at, size},
				     CLOCK_OFFSET);
		}
		for (uint64_t address = BASE - 5; address < BASE + 250; address++) {
			int time = rand_r(&seed) % LOADS;
			const struct jit_function *found =
				jit_dump_find(&dump, address, CLOCK_OFFSET + (uint64_t)time);

			wrong += plain_search(loads, address, time) !=
				 (found ? found->name[0] - 'A' : -1);
		}
		CU_ASSERT_EQUAL(wrong, 0);
	}
}

TEST(a_dump_keeps_what_precedes_a_lost_part_and_starts_anew_at_zero)
{
	AUTO(buffer_free) struct buffer file = {0};
	AUTO(jit_dump_free) struct jit_dump dump = {0};
	struct load loads[LOADS];

	write_dump(&file, false, loads, &(unsigned){1});
	size_t first = 40 + 58 + loads[0].size;

	jit_dump_add(&dump, 0, (struct bytes){(uint8_t *)file.data, first}, 0);
	jit_dump_add(&dump, first + 16,
		     (struct bytes){(uint8_t *)file.data + first + 16, file.size - first - 16}, 0);
	CU_ASSERT_EQUAL(dump.functions.count, 1);
	jit_dump_add(&dump, 0, buffer_bytes(&file), 0);
	CU_ASSERT_EQUAL(dump.functions.count, 1 + LOADS);
}

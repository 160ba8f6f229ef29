#include <linux/perf_event.h>

#include "common/sample_pack.h"
#include "host/base/buffer.h"
#include "host/base/map.h"
#include "tests/unit/unit.h"

enum {
	HEAD_WORDS = 6,
	REGISTERS = 17,
	ROOM = 4096,
	STALE = 0xdd
};

struct pair {
	struct sample_packer *packer, *unpacker;
	bool big_endian;
	uint64_t stack[ROOM / 8]; /* by depth below the top */
};

static void close_pair(struct pair *pair)
{
	sample_packer_free(pair->packer);
	sample_packer_free(pair->unpacker);
}

#define PAIR(order)                                                                                \
	{                                                                                          \
		sample_packer_new(order), sample_packer_new(order), order,                         \
		{                                                                                  \
			0                                                                          \
		}                                                                                  \
	}

/* A sample whose dump has `valid` bytes in `room`. */
static struct sample_shape build(const struct pair *pair, struct buffer *record, uint32_t tid,
				 size_t valid, size_t room, int filler)
{
	struct sample_shape shape = {.tid = tid, .stack_pointer = 0x7fff0000 - valid};
	bool order = pair->big_endian;

	buffer_add_uint(record, PERF_RECORD_SAMPLE, 8, order);
	for (uint64_t i = 1; i < HEAD_WORDS; i++)
		buffer_add_uint(record, tid + i, 8, order);
	shape.registers_offset = (uint32_t)record->size;
	for (size_t i = 0; i <= REGISTERS; i++)
		buffer_add_uint(record, pair->stack[i], 8, order);
	shape.stack_offset = (uint32_t)record->size;
	buffer_add_uint(record, room, 8, order);
	for (size_t depth = valid / 8; depth-- > 0;)
		buffer_add_uint(record, pair->stack[depth], 8, order);
	buffer_fill(record, (char)filler, room - valid);
	if (room)
		buffer_add_uint(record, valid, 8, order);
	store_u16(record->data + 6, (uint16_t)record->size, order);
	return shape;
}

/* Returns the packed size. */
static size_t round_trip(struct pair *pair, uint32_t tid, size_t valid, size_t room)
{
	static uint8_t packed[PACKED_RECORD_MAX_SIZE], back[PERF_RECORD_MAX_SIZE];
	AUTO(buffer_free) struct buffer sent = {0}, expected = {0};
	struct sample_shape shape = build(pair, &sent, tid, valid, room, STALE);
	size_t size = sample_pack(pair->packer, buffer_bytes(&sent), &shape, packed);
	struct cursor chunk = cursor_over((struct bytes){packed, size}, false);

	build(pair, &expected, tid, valid, MIN(valid + 8, room), 0);
	CU_ASSERT_TRUE(size <= packed_size_limit(sent.size));
	CU_ASSERT_EQUAL_FATAL(sample_unpack(pair->unpacker, &chunk, back), expected.size);
	CU_ASSERT_EQUAL(memcmp(back, expected.data, expected.size), 0);
	CU_ASSERT_EQUAL(cursor_left(&chunk), 0);
	return size;
}

TEST(samples_come_back_without_their_stale_bytes_in_either_order)
{
	for (int order = 0; order < 2; order++) {
		AUTO(close_pair) struct pair pair = PAIR(order);
		unsigned seed = 3;

		for (int i = 0; i < 3000; i++) {
			size_t room = i % 50 ? ROOM : 0, valid = (size_t)rand_r(&seed) % 600 * 8;

			for (int changes = rand_r(&seed) % 200; changes; changes--)
				pair.stack[rand_r(&seed) % (ROOM / 8)] =
					hash_mix((uint64_t)rand_r(&seed) % 5000) >> i % 64;
			round_trip(&pair, (uint32_t)rand_r(&seed) % 5, MIN(valid, room), room);
			if (i % 700 == 0) {
				sample_packer_reset(pair.packer);
				sample_packer_reset(pair.unpacker);
			}
		}
	}
}

TEST(what_a_threads_last_dump_carried_is_left_out)
{
	AUTO(close_pair) struct pair pair = PAIR(false);

	for (size_t i = 0; i < ARRAY_SIZE(pair.stack); i++)
		pair.stack[i] = hash_mix(i + 1);
	CU_ASSERT_TRUE(round_trip(&pair, 1, 4000, ROOM) > 4000);
	round_trip(&pair, 2, 800, ROOM);
	pair.stack[100] = 5;
	CU_ASSERT_TRUE(round_trip(&pair, 1, 3000, ROOM) < 40);
}

TEST(random_bytes_unpack_to_a_whole_record_or_to_nothing)
{
	static uint8_t record[PERF_RECORD_MAX_SIZE];
	AUTO(close_pair) struct pair pair = PAIR(false);
	unsigned seed = 4;

	for (int i = 0; i < 20000; i++) {
		uint8_t noise[64];

		for (size_t at = 0; at < sizeof(noise); at++)
			noise[at] =
				(uint8_t)(rand_r(&seed) % 3 ? rand_r(&seed) & 0xc1 : rand_r(&seed));
		struct cursor chunk = cursor_over((struct bytes){noise, sizeof(noise)}, false);
		size_t size = sample_unpack(pair.unpacker, &chunk, record);

		CU_ASSERT_TRUE(!size || size == load_u16(record + 6, false));
	}
}

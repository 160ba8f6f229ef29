#include "agent/link/backlog.h"
#include "agent/link/fifo.h"
#include "agent/link/flight.h"
#include "common/util.h"
#include "tests/unit/unit.h"

enum {
	FRAMES = 3000,
	PAYLOAD_MAX = 300
};

struct host {
	uint8_t input[FRAME_HEADER_SIZE + PAYLOAD_MAX];
	size_t size;
	uint32_t sequence;
};

static size_t payload_size(uint32_t sequence)
{
	return sequence * 37 % PAYLOAD_MAX + 1;
}

static void deliver(struct host *host, size_t at_most)
{
	struct bytes unsent = backlog_unsent();
	size_t size = MIN(unsent.size, at_most);
	struct frame frame;

	if (!size)
		return;
	memcpy(host->input + host->size, unsent.data, size);
	host->size += size;
	backlog_sent(size);
	if (backlog_within_frame())
		return;
	CU_ASSERT_EQUAL_FATAL(frame_read((struct bytes){host->input, host->size}, &frame),
			      FRAME_OK);
	CU_ASSERT_EQUAL(frame.sequence, ++host->sequence);
	CU_ASSERT_EQUAL(frame.payload.size, payload_size(frame.sequence));
	host->size = 0;
}

TEST(every_frame_arrives_once_however_the_link_is_cut)
{
	static const uint8_t payload[PAYLOAD_MAX] = {1, 2, 3};
	struct host host = {0};
	unsigned seed = 5;
	uint32_t made = 0;

	CU_ASSERT_TRUE(backlog_open(2000));
	while (host.sequence < FRAMES) {
		int choice = rand_r(&seed) % 20;

		if (choice < 6 && backlog_has_room(payload_size(made + 1))) {
			backlog_add((struct frame){.kind = FRAME_PAGES,
						   .payload = {payload, payload_size(++made)}});
		} else if (choice == 6) {
			backlog_acknowledge(host.sequence);
		} else if (choice == 7) {
			host.size = 0;
			CU_ASSERT_TRUE(backlog_rewind(host.sequence));
		} else {
			deliver(&host, (size_t)rand_r(&seed) % 200);
		}
	}
	CU_ASSERT_FALSE(backlog_rewind(made + 1));
	CU_ASSERT_FALSE(backlog_rewind(1));
	backlog_close();
}

TEST(a_ring_gives_back_only_memory_that_it_has_finished_with)
{
	static uint32_t words[100000];
	uint32_t written = 0, read = 0;
	size_t wrong = 0;
	unsigned seed = 6;
	struct fifo fifo;

	CU_ASSERT_TRUE_FATAL(fifo_init(&fifo, MIB + 4000));
	for (int step = 0; step < 600; step++) {
		size_t count = (size_t)rand_r(&seed) % ARRAY_SIZE(words);

		if (step % 3) {
			count = MIN(count, fifo_room(&fifo) / 4);
			for (size_t i = 0; i < count; i++)
				words[i] = ++written;
			fifo_put(&fifo, words, count * 4);
			continue;
		}
		count = MIN(count, fifo.used / 4);
		fifo_copy(&fifo, 0, words, count * 4);
		fifo_drop(&fifo, count * 4);
		for (size_t i = 0; i < count; i++)
			wrong += words[i] != ++read;
	}
	CU_ASSERT_EQUAL(wrong, 0);
	fifo_free(&fifo);
}

TEST(a_full_flight_store_is_cut_only_after_key_frames)
{
	uint8_t payload[100] = {0};
	struct frame frame;
	int next = -1;

	CU_ASSERT_TRUE(flight_open(4000, 0));
	for (int i = 0; i < 200; i++) {
		payload[0] = (uint8_t)i;
		flight_add(&(struct frame){.kind = FRAME_TIMED,
					   .key = i % 7 == 6,
					   .payload = {payload, sizeof(payload)}});
	}
	while (flight_take(&frame, payload)) {
		CU_ASSERT_TRUE(next < 0 ? payload[0] % 7 == 0 && payload[0] <= 175
					: payload[0] == next);
		next = payload[0] + 1;
	}
	CU_ASSERT_EQUAL(next, 200);
	flight_close();
}

TEST(a_ring_of_one_block_keeps_what_lies_past_its_wrap)
{
	static uint8_t sent[100 << 10], received[sizeof(sent)];
	struct fifo fifo;

	memset(sent, 0xa5, sizeof(sent));
	CU_ASSERT_FATAL(fifo_init(&fifo, 256 << 10));
	fifo_put(&fifo, sent, sizeof(sent));
	for (int round = 0; round < 10; round++) {
		fifo_put(&fifo, sent, sizeof(sent));
		fifo_drop(&fifo, sizeof(sent));
		fifo_copy(&fifo, 0, received, sizeof(received));
		CU_ASSERT(memcmp(sent, received, sizeof(sent)) == 0);
	}
	fifo_free(&fifo);
}

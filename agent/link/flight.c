#include "agent/link/flight.h"

#include "agent/link/fifo.h"
#include "common/util.h"

struct entry {
	uint64_t time;
	uint32_t size;
	uint8_t kind, codec;
	bool key;
};

static struct {
	struct fifo fifo;
	uint64_t keep_time, start;
	bool held;
} flight;

bool flight_open(size_t size, uint64_t keep_time)
{
	flight.keep_time = keep_time;
	flight.start = 0;
	flight.held = false;
	return fifo_init(&flight.fifo, size);
}

void flight_close(void)
{
	fifo_free(&flight.fifo);
}

/* Gives up the frames through the first key, if that was stored before `before`. */
static bool drop_oldest(uint64_t before)
{
	struct entry entry = {0};
	size_t size = 0;

	while (!entry.key && size < flight.fifo.used) {
		fifo_copy(&flight.fifo, size, &entry, sizeof(entry));
		size += sizeof(entry) + entry.size;
	}
	if (!size || entry.time >= before)
		return false;
	fifo_drop(&flight.fifo, size);
	flight.start = entry.time;
	return true;
}

void flight_add(const struct frame *frame)
{
	struct entry entry = {clock_now(), (uint32_t)frame->payload.size, (uint8_t)frame->kind,
			      (uint8_t)frame->codec, frame->key};
	bool ageing =
		frame->key && !flight.held && flight.keep_time && entry.time > flight.keep_time;

	while (fifo_room(&flight.fifo) < sizeof(entry) + entry.size)
		drop_oldest(UINT64_MAX);
	fifo_put(&flight.fifo, &entry, sizeof(entry));
	fifo_put(&flight.fifo, frame->payload.data, entry.size);
	while (ageing && drop_oldest(entry.time - flight.keep_time))
		continue;
}

void flight_hold(void)
{
	flight.held = true;
}

uint64_t flight_start(void)
{
	return flight.start;
}

bool flight_take(struct frame *frame, uint8_t *payload)
{
	struct entry entry;

	if (!flight.fifo.used) {
		flight.held = false;
		return false;
	}
	fifo_copy(&flight.fifo, 0, &entry, sizeof(entry));
	fifo_copy(&flight.fifo, sizeof(entry), payload, entry.size);
	fifo_drop(&flight.fifo, sizeof(entry) + entry.size);
	flight.start = entry.time;
	*frame = (struct frame){.kind = entry.kind,
				.codec = entry.codec,
				.key = entry.key,
				.payload = {payload, entry.size}};
	return true;
}

#include "agent/link/backlog.h"

#include "agent/link/fifo.h"

static struct {
	struct fifo fifo;
	uint32_t acknowledged, newest; /* these may wrap */
	size_t sent, frame_end;	       /* offsets in the fifo */
} backlog;

bool backlog_open(size_t size)
{
	backlog_close();
	return fifo_init(&backlog.fifo, size);
}

void backlog_close(void)
{
	fifo_free(&backlog.fifo);
	memset(&backlog, 0, sizeof(backlog));
}

bool backlog_has_room(size_t payload_size)
{
	return fifo_room(&backlog.fifo) >= FRAME_HEADER_SIZE + payload_size;
}

bool backlog_is_half_full(void)
{
	return backlog.fifo.used > fifo_room(&backlog.fifo);
}

bool backlog_is_empty(void)
{
	return !backlog.fifo.used;
}

void backlog_add(struct frame frame)
{
	uint8_t header[FRAME_HEADER_SIZE];

	frame.sequence = ++backlog.newest;
	frame_write_header(header, &frame);
	fifo_put(&backlog.fifo, header, sizeof(header));
	fifo_put(&backlog.fifo, frame.payload.data, frame.payload.size);
}

static size_t frame_size_at(size_t offset)
{
	uint8_t header[FRAME_HEADER_SIZE];

	fifo_copy(&backlog.fifo, offset, header, sizeof(header));
	return FRAME_HEADER_SIZE + load_u32(header + FRAME_SIZE_OFFSET, LITTLE_ENDIAN_ORDER);
}

struct bytes backlog_unsent(void)
{
	if (backlog.sent == backlog.fifo.used)
		return (struct bytes){0};
	if (backlog.sent == backlog.frame_end)
		backlog.frame_end += frame_size_at(backlog.sent);
	return fifo_piece(&backlog.fifo, backlog.sent, backlog.frame_end - backlog.sent);
}

void backlog_sent(size_t size)
{
	backlog.sent += size;
}

bool backlog_within_frame(void)
{
	return backlog.sent != backlog.frame_end;
}

void backlog_acknowledge(uint32_t sequence)
{
	while ((int32_t)(sequence - backlog.acknowledged) > 0 && backlog.sent) {
		size_t size = frame_size_at(0);

		if (size > backlog.sent)
			return;
		fifo_drop(&backlog.fifo, size);
		backlog.sent -= size;
		backlog.frame_end -= size;
		backlog.acknowledged++;
	}
}

void backlog_acknowledge_all(void)
{
	backlog_acknowledge(backlog.newest);
}

uint32_t backlog_acknowledged(void)
{
	return backlog.acknowledged;
}

bool backlog_rewind(uint32_t sequence)
{
	if (sequence - backlog.acknowledged > backlog.newest - backlog.acknowledged)
		return false;
	backlog.sent = backlog.frame_end = backlog.fifo.used;
	backlog_acknowledge(sequence);
	backlog.sent = backlog.frame_end = 0;
	return true;
}

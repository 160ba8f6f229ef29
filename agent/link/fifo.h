/* A ring of bytes. Offsets count from its oldest byte. */
#pragma once

#include "common/frame.h"

struct fifo {
	uint8_t *data;
	size_t size, start, used;
};

bool fifo_init(struct fifo *fifo, size_t size);
void fifo_free(struct fifo *fifo);
/* The caller has made sure of the room. */
void fifo_put(struct fifo *fifo, const void *data, size_t size);
void fifo_drop(struct fifo *fifo, size_t size);
/* As much of the range as lies in one piece. */
struct bytes fifo_piece(const struct fifo *fifo, size_t offset, size_t size);
void fifo_copy(const struct fifo *fifo, size_t offset, void *out, size_t size);

static inline size_t fifo_room(const struct fifo *fifo)
{
	return fifo->size - fifo->used;
}

#include "agent/link/fifo.h"

#include "common/util.h"

bool fifo_init(struct fifo *fifo, size_t size)
{
	*fifo = (struct fifo){.data = malloc(size), .size = size};
	return fifo->data;
}

void fifo_free(struct fifo *fifo)
{
	free(fifo->data);
	*fifo = (struct fifo){0};
}

struct bytes fifo_piece(const struct fifo *fifo, size_t offset, size_t size)
{
	size_t at = (fifo->start + offset) % fifo->size;

	return (struct bytes){fifo->data + at, MIN(size, fifo->size - at)};
}

void fifo_put(struct fifo *fifo, const void *data, size_t size)
{
	struct bytes first = fifo_piece(fifo, fifo->used, size);

	memcpy((uint8_t *)first.data, data, first.size);
	memcpy(fifo->data, (const uint8_t *)data + first.size, size - first.size);
	fifo->used += size;
}

void fifo_copy(const struct fifo *fifo, size_t offset, void *out, size_t size)
{
	struct bytes first = fifo_piece(fifo, offset, size);

	memcpy(out, first.data, first.size);
	memcpy((uint8_t *)out + first.size, fifo->data, size - first.size);
}

void fifo_drop(struct fifo *fifo, size_t size)
{
	fifo->used -= size;
	/* While the link keeps up, only the first pages are ever touched. */
	fifo->start = fifo->used ? (fifo->start + size) % fifo->size : 0;
}

#include "agent/link/fifo.h"

#include <sys/mman.h>

#include "common/util.h"

#define BLOCK_SIZE (256 * KIB)

bool fifo_init(struct fifo *fifo, size_t size)
{
	void *data = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	*fifo = data == MAP_FAILED ? (struct fifo){0} : (struct fifo){.data = data, .size = size};
	return fifo->data;
}

void fifo_free(struct fifo *fifo)
{
	if (fifo->data)
		munmap(fifo->data, fifo->size);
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

/* The ring takes memory only for what it holds, however far it has travelled. */
static void release_blocks(const struct fifo *fifo, size_t from, size_t to)
{
	for (size_t block = from / BLOCK_SIZE * BLOCK_SIZE; block + BLOCK_SIZE <= to;
	     block += BLOCK_SIZE) {
		size_t behind = (fifo->start + fifo->size - block - 1) % fifo->size + 1;

		/* In a small ring the start may have come round into the same block. */
		if (behind >= BLOCK_SIZE && behind <= fifo_room(fifo))
			madvise(fifo->data + block, BLOCK_SIZE, MADV_DONTNEED);
	}
}

void fifo_drop(struct fifo *fifo, size_t size)
{
	size_t from = fifo->start, to = from + size;

	fifo->used -= size;
	fifo->start = to % fifo->size;
	release_blocks(fifo, from, MIN(to, fifo->size));
	if (to > fifo->size)
		release_blocks(fifo, 0, to - fifo->size);
	/* While the link keeps up, only the first pages are ever touched. */
	if (!fifo->used)
		fifo->start = 0;
}

#include "host/capture/frame_spool.h"

#include <fcntl.h>

#include "host/base/files.h"
#include "host/base/text.h"

#define MOST_IN_MEMORY (2 * MIB)

void frame_spool_relieve(struct frame_spool *spool)
{
	struct frame_queue *queue = &spool->session->feed.data;
	size_t size = frame_queue_size(queue);

	if (size < MOST_IN_MEMORY || spool->failed)
		return;
	if (spool->fd < 0)
		spool->fd = open_temporary_file();
	/* A short write leaves errno alone. */
	errno = spool->fd < 0 ? errno : ENOSPC;
	spool->failed = spool->fd < 0 || pwrite(spool->fd, queue->bytes.data + queue->taken, size,
						(off_t)spool->written) != (ssize_t)size;
	if (spool->failed) {
		warn_user(
			"%s: its records wait in memory, since %s cannot hold them: %s; set TMPDIR",
			spool->session->name, temporary_directory(), strerror(errno));
		return;
	}
	spool->written += size;
	queue->taken += size;
}

bool frame_spool_is_empty(const struct frame_spool *spool)
{
	return spool->taken == spool->written && !feed_size(&spool->session->feed);
}

static bool read_back(struct frame_spool *spool, size_t size)
{
	struct buffer *current = &spool->current;

	if (pread(spool->fd, buffer_room(current, size), size, (off_t)spool->taken) !=
	    (ssize_t)size)
		return false;
	current->size += size;
	spool->taken += size;
	return true;
}

static bool take_from_disk(struct frame_spool *spool, struct frame *frame)
{
	spool->current.size = 0;
	if (!read_back(spool, FRAME_HEADER_SIZE) ||
	    !read_back(spool, load_u32((uint8_t *)spool->current.data + FRAME_SIZE_OFFSET,
				       LITTLE_ENDIAN_ORDER)))
		return false;
	/* The reader may never quite catch up, so the space is given back as it goes. */
	if (spool->taken - spool->freed >= MOST_IN_MEMORY) {
		spool->freed = spool->taken;
		fallocate(spool->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0,
			  (off_t)spool->freed);
	}
	return frame_peek(buffer_bytes(&spool->current), frame) == FRAME_OK;
}

bool frame_spool_take(struct frame_spool *spool, struct frame *frame)
{
	if (spool->taken == spool->written || frame_queue_size(&spool->session->feed.described))
		return feed_next(&spool->session->feed, frame);
	if (take_from_disk(spool, frame))
		return true;
	/* A frame that cannot be expanded, which the reader counts as a loss. */
	spool->taken = spool->written;
	*frame = (struct frame){.kind = FRAME_PAGES, .codec = CODEC_LZ4};
	return true;
}

void frame_spool_free(struct frame_spool *spool)
{
	close_at(&spool->fd);
	buffer_free(&spool->current);
}

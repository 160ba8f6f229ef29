/* Steps through the frames of a recording, and finds the next whole one after damage. */
#pragma once

#include "host/layouts/twr_index.h"

struct twr_walk {
	struct bytes file;
	uint64_t offset;
	uint64_t search_budget; /* bytes of checksums left to try */
};

enum walk_step {
	WALK_FRAME,
	WALK_DAMAGE, /* offset is now that of the next sound frame, or the end */
	WALK_CUT,    /* the file ends inside a frame; offset is now the end */
	WALK_END,
};

struct twr_walk twr_walk_over(struct bytes file);
enum walk_step twr_walk_next(struct twr_walk *walk, struct frame *frame);
/* Makes the index that a file lacks. */
void twr_walk_index(struct bytes file, struct twr_index *index);
/* The offset of the last key frame before which the target has nothing from `time` on; else 0. */
uint64_t twr_seek(struct bytes file, const struct twr_index *index, unsigned target, uint64_t time);

static inline struct bytes twr_bytes_from(struct bytes file, uint64_t offset)
{
	return (struct bytes){file.data + offset, file.size - offset};
}

/* Reads and writes a recording's index, which lets a reader seek by time. */
#pragma once

#include "common/frame.h"
#include "host/base/buffer.h"

/* What a reader must visit even when it seeks. docs/file-format.md gives the encoding. */
enum index_kind {
	INDEX_METADATA = 1,
	INDEX_TRACKING = 2,
	INDEX_KEY = 3,
};

struct index_entry {
	uint64_t offset; /* of the frame */
	uint64_t time;	 /* a key frame's Mark */
	uint16_t target;
	uint16_t kind;
};

struct twr_index {
	VECTOR(struct index_entry) entries;
};

/* The Mark that ends a FRAME_TIMED; 0 if it has none. */
uint64_t frame_mark_time(const struct frame *frame);
/* False for a frame that the index leaves out. */
bool index_entry_for(const struct frame *frame, uint64_t offset, struct index_entry *entry);
/* The payload of the index frame at `offset`. `previous` is the one before it, or 0. */
void index_encode(const struct twr_index *index, uint64_t previous, uint64_t offset,
		  struct buffer *payload);
/* False, with nothing loaded, unless the file ends in a sound chain of index frames. */
bool index_load(struct bytes file, struct twr_index *index);

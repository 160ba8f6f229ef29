/* Takes the frames of a recording or a link apart into pieces. All zero is new. */
#pragma once

#include "host/base/map.h"
#include "host/sources/source.h"

struct frame_reader {
	struct map targets; /* of struct frame_target */
	struct frame_target *target;
	enum frame_kind kind;
	struct cursor payload;
	struct block *block; /* that holds the payload, unless the file does */
	struct chunk packed; /* what is left of a chunk of samples */
	struct block *samples;
	size_t samples_used;
	tw_Message message;
	uint64_t damaged_frames;
};

struct frame_target {
	unsigned number;
	bool big_endian, finished;
	bool awaits_key; /* its samples build on some that are missing */
	uint64_t mark;	 /* the latest time up to which it is whole */
	struct sample_packer *packer;
};

/* `lasting` says that the frame's bytes outlive the reader. */
void frame_reader_load(struct frame_reader *reader, const struct frame *frame, bool lasting);
/* False when the frame is used up. What cannot be decoded comes as a Loss. */
bool frame_reader_next(struct frame_reader *reader, struct piece *piece);
/* Makes a piece that says that something of this target is missing from here on. */
void frame_reader_lose(struct frame_reader *reader, struct frame_target *target,
		       tw_Loss_Cause cause, struct piece *piece);
void frame_reader_free(struct frame_reader *reader);

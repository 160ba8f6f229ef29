/* A session's frames that wait for a live reader. When they are many, they wait on disk. */
#pragma once

#include "host/capture/session.h"

struct frame_spool {
	struct session *session;
	int fd; /* -1 until it is needed */
	uint64_t written, taken, freed;
	struct buffer current;
	bool failed;
};

/* Moves the session's frames out of memory, if they have piled up. */
void frame_spool_relieve(struct frame_spool *spool);
bool frame_spool_is_empty(const struct frame_spool *spool);
/* As feed_next. The frame is valid until the next call or the next poll. */
bool frame_spool_take(struct frame_spool *spool, struct frame *frame);
void frame_spool_free(struct frame_spool *spool);

/* The session's frames, numbered, from when they are made until the host has written them. */
#pragma once

#include "common/frame.h"

bool backlog_open(size_t size);
void backlog_close(void);
bool backlog_has_room(size_t payload_size);
bool backlog_is_half_full(void);
bool backlog_is_empty(void);
void backlog_add(struct frame frame);

/* What to write next: a part of one frame, or nothing. */
struct bytes backlog_unsent(void);
void backlog_sent(size_t size);
bool backlog_within_frame(void);

/* Frees the frames up to this number, as far as they have been sent. */
void backlog_acknowledge(uint32_t sequence);
void backlog_acknowledge_all(void);
uint32_t backlog_acknowledged(void);
/* Sends again from after this frame. False if those frames are gone, or were never made. */
bool backlog_rewind(uint32_t sequence);

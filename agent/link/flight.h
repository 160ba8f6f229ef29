/* The flight recorder's store: the latest data frames, given up from one key frame to the next. */
#pragma once

#include "common/frame.h"

bool flight_open(size_t size, uint64_t keep_time);
void flight_close(void);
void flight_add(const struct frame *frame);
/* From now on frames are given up only for room, not for age. */
void flight_hold(void);
/* Since when every CPU's data is in the store; 0 if nothing has left it. */
uint64_t flight_start(void);
/* Removes the oldest frame into `payload`. When none is left, the store starts afresh. */
bool flight_take(struct frame *frame, uint8_t *payload);

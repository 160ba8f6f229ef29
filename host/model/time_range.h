/* The value of --time. */
#pragma once

#include "common/error.h"
#include "host/model/clock.h"

/* Reads FROM,TO for a recording that begins at `start`. Times of day are by `clock`. */
bool time_range_read(const char *text, uint64_t start, struct target_clock *clock, uint64_t *from,
		     uint64_t *to, struct error *error);

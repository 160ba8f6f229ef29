/*
 * Finds a frame whose table reads the caller's stack pointer from below the function's own, where
 * no dump reaches. OpenSSL's SHA-2 keeps a copy there while it moves its stack pointer.
 */
#pragma once

#include "host/unwind/frame_state.h"

/* `address` is the image's own for the state's program counter. False if nothing fits. */
bool red_zone_find_cfa(const struct frame_state *state, const struct rule *rule,
		       struct image *image, uint64_t address, uint64_t *cfa);

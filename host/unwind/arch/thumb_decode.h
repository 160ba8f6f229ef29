/* Decodes Thumb and Thumb-2, whose instructions are narrow (2 bytes) or wide (4). */
#pragma once

#include "host/unwind/instructions.h"

struct instruction thumb_decode(struct path *path, const uint8_t *code);
/* `end` has at least 4 bytes before it. */
bool thumb_follows_call(const uint8_t *end);

/* Decodes x86-64: the length of every instruction, and what it does to the frame's registers. */
#pragma once

#include "host/unwind/instructions.h"

struct instruction x86_64_decode(struct path *path, const uint8_t *code);

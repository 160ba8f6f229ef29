/* Recognises the copies and pieces that a compiler makes of a function, such as parse.isra.0. */
#pragma once

#include "host/images/images.h"

/* The length of the frame's function name without any such suffixes. */
size_t clone_origin_length(const struct stack_frame *frame);
/* Whether it is a piece that was split off, and that the rest of the function calls. */
bool clone_is_split_off(const struct stack_frame *frame);

#pragma once

/*
 * Reading a buffer empties it, and it may be the only trace of a crash. So its pages first move to
 * files in the target's memory, which stay until a host says that it has stored them.
 */

#include "agent/ftrace/buffer.h"

/* Moves the pages, after any that an earlier attempt left, and makes the buffer read the copy. */
bool extract_through_copy(struct buffer *buffer, tw_Failure *failure);
void extract_discard_copy(const char *instance);

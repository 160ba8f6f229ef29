#pragma once

#include "host/base/buffer.h"

/* Appends all of a file, also one under /proc that tells no size. */
bool read_whole_file(const char *path, struct buffer *contents, struct error *error);

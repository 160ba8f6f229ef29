/* Compresses bytes in gzip's format. */
#pragma once

#include "host/base/buffer.h"

/* Adds the bytes to `out` as one gzip member. */
bool gzip_add(struct buffer *out, struct bytes bytes, struct error *error);

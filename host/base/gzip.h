/* Compresses bytes in gzip's format. */
#pragma once

#include "host/base/buffer.h"

/* Adds the bytes to `out` as one gzip member. */
bool gzip_add(struct buffer *out, struct bytes bytes, struct error *error);
/* The same, for a slow link: as small as it can be, whatever the time. */
bool gzip_add_smallest(struct buffer *out, struct bytes bytes, struct error *error);

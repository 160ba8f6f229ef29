/* What the page reads: a JSON object, then the bulk as varints. data.js is the other side. */
#pragma once

#include "host/base/json.h"
#include "host/base/protobuf.h"

struct payload {
	struct buffer json, numbers;
	uint64_t origin; /* times count from here */
};

static inline void varint_add_signed(struct buffer *out, int64_t value)
{
	varint_add(out, value < 0 ? ~((uint64_t)value << 1) : (uint64_t)value << 1);
}

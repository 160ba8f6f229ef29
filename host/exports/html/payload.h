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

/* Values are written with a comma after them, which json_close takes back. */
static inline void json_add_text(struct buffer *out, const char *text)
{
	json_add_string(out, text ? text : "");
	buffer_add_char(out, ',');
}

static inline void json_add_member(struct buffer *out, const char *key, const char *text)
{
	buffer_printf(out, "\"%s\":", key);
	json_add_text(out, text);
}

static inline void json_close(struct buffer *out, char bracket)
{
	out->size -= out->data[out->size - 1] == ',';
	buffer_add_char(out, bracket);
	buffer_add_char(out, ',');
}

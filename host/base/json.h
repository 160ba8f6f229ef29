#pragma once

#include "host/base/text.h"

#define ADD_LITERAL(out, text) buffer_add(out, text, sizeof(text) - 1)

/* Members of an object, after its first. The key is a literal. */
#define ADD_NUMBER(out, key, value)                                                                \
	(ADD_LITERAL(out, ",\"" key "\":"), text_add_unsigned(out, value))
#define ADD_STRING(out, key, text) (ADD_LITERAL(out, ",\"" key "\":"), json_add_string(out, text))

static inline void json_add_string(struct buffer *out, const char *text)
{
	text_add_json(out, text, strlen(text));
}

/* Shortens one demangled name, by leaving out what its brackets hold and by cutting it to a width.
 */
#pragma once

#include "host/base/buffer.h"

/* For "void ns::List<ns::Item<int> >::add<int>(ns::Item<int> const&) const": */
enum outline_detail {
	OUTLINE_BARE,	    /* ns::List<>::add<> */
	OUTLINE_PARAMETERS, /* ns::List<>::add<>(Item<> const&) const */
	OUTLINE_ARGUMENTS,  /* ns::List<Item<>>::add<int> */
};

/* A name without such brackets, as C's and Go's are, is added as it is. */
void outline_add(struct buffer *out, const char *name, enum outline_detail detail);
/* Adds at most `room` bytes, which is 8 or more. ".." stands for what is left out. */
void outline_add_clipped(struct buffer *out, const char *name, size_t room);

static inline bool is_name_character(char character)
{
	return character & 0x80 || character == '_' || (character >= '0' && character <= '9') ||
	       ((character | ' ') >= 'a' && (character | ' ') <= 'z');
}

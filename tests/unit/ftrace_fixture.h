/* Event formats and events for tests, on any kind of target. */
#pragma once

#include "host/decode/format.h"

#define FIELD(declaration, offset, size, is_signed)                                                \
	"\tfield:" declaration ";\toffset:" #offset ";\tsize:" #size ";\tsigned:" #is_signed ";\n"

/* `name` is SYSTEM:NAME, and `fields` follow the common ones. Its id is the next that is free. */
struct format *fixture_format(struct formats *formats, const char *name, const char *fields,
			      const char *print_format);
struct bytes fixture_bytes(const char *text);
/* The same numbers on every run. */
uint64_t fixture_random(void);

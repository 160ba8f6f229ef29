/* Where a function is defined, which tells it from others of the same name. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Every copy of a function, inlined or not, has the same. What is not known is NULL or 0. */
struct definition {
	const char *file;
	unsigned line, column;
	uint64_t address; /* of a symbol whose name need not be unique; not of an inlined copy */
	bool external;	  /* other files can call it, so its name is unique */
};

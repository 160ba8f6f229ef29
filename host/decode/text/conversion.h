/* The kernel's printf conversions, which differ from the C library's in small ways. */
#pragma once

#include "host/decode/text/c_type.h"

struct conversion {
	char letter; /* one of "cdiopsuxX%" */
	bool left, plus, space, alternate, zeros;
	bool star_width, star_precision;
	int width, precision; /* -1: not given */
	struct c_type type;   /* of a number */
	char extension[8];    /* the letters after %p */
};

/* `text` follows the percent sign. Returns the text after the conversion; NULL if it is invalid. */
const char *conversion_parse(struct conversion *conversion, const char *text, unsigned long_size);
/* For a width or precision that is given as an argument, as in %*d. */
void conversion_set_width(struct conversion *conversion, uint64_t argument);
void conversion_set_precision(struct conversion *conversion, uint64_t argument);
void conversion_print_number(const struct conversion *conversion, uint64_t value,
			     struct buffer *out);
/* Cuts and pads the text that was added since `start`. */
void conversion_fit_text(const struct conversion *conversion, size_t start, struct buffer *out);

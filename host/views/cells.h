/* Values as the text views show them, in tables and in sentences. */
#pragma once

#include <math.h>

#include "host/base/text.h"

/* "850 ns", "12.3 ms", "1.20 s" */
void cell_duration(struct buffer *out, uint64_t nanoseconds);
/* Seconds as `report` prints them and --time takes them. */
void cell_time(struct buffer *out, uint64_t nanoseconds);
/* How many spaces would bring the UTF-8 text from `start` on to this width. */
size_t cell_padding(const struct buffer *out, size_t start, size_t width);

static inline double percent_of(uint64_t part, uint64_t whole)
{
	return whole ? 100.0 * (double)part / (double)whole : 0;
}

/* Of a value that is not negative. */
static inline uint64_t rounded(double value)
{
	return value < (double)INT64_MAX ? (uint64_t)llround(value) : INT64_MAX;
}

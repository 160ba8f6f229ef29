/* The cells of text tables. A width is a minimum, and includes the gap before the cell. */
#pragma once

#include "host/base/output.h"
#include "host/base/terminal.h"

/* "850 ns", "12.3 ms", "1.20 s" */
void cell_duration(struct buffer *out, int width, uint64_t nanoseconds);
/* Seconds as `report` prints them and --time takes them. */
void cell_time(struct buffer *out, int width, uint64_t nanoseconds);
void cell_count(struct buffer *out, int width, uint64_t count);
/* Text from a target, at the left of its cell. */
void cell_text(struct buffer *out, int width, const char *text);

static inline double percent_of(uint64_t part, uint64_t whole)
{
	return whole ? 100.0 * (double)part / (double)whole : 0;
}

/* A whole line of our own words. */
void print_styled_line(struct output *output, enum style style, const char *line);

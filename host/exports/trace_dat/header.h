/* Writes the part of a trace.dat file that precedes its pages. */
#pragma once

#include "host/exports/trace_dat/collection.h"

/*
 * All of a version 6 file up to its pages, which must follow by instance and then by CPU.
 * `group` holds the collections of all the files that are written together.
 */
void write_header(const struct collection *collection, struct collection *const *group,
		  size_t group_size, struct buffer *out);

/* Parses where the user wants a probe. */
#pragma once

#include "host/base/memory.h"

/* [MODULE:] and then FILE:LINE, [FILE:]FUNCTION[+OFFSET], [FILE:]GLOB, a number or FILE. */
struct place {
	const char *text;
	const char *module, *file, *function; /* each may be NULL */
	unsigned line;
	uint64_t number; /* the offset, or with neither file nor function the whole place */
	bool has_offset, is_glob;
};

bool place_parse(struct place *place, const char *text, bool in_kernel, struct arena *arena,
		 struct error *error);
/* Whether a source file's path, which may be NULL, ends in what the user typed. */
bool path_ends_in(const char *path, const char *typed);

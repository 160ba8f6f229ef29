/* Picks lines out of /proc/kallsyms, for a link that would take minutes over all of them. */
#pragma once

#include <sys/types.h>

#include "common/frame.h"

/* Answers a SYMBOLS query. Returns the size, or -1 with errno. */
ssize_t some_symbols_list(const tw_Query *query, struct bytes ranges, uint8_t out[QUERY_MAX_SIZE],
			  bool *more);

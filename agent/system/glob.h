#pragma once

/* Matches names against shell patterns. */

#include <stdbool.h>

/* `*`, `?` and `[a-z]`, on bytes. fnmatch would add 17 KB of Unicode tables to a static agent. */
bool glob_matches(const char *pattern, const char *text);

#include "agent/system/glob.h"

#include <string.h>

/* Returns what follows the pattern's first element if that matches `c`, else NULL. */
static const char *match_one(const char *pattern, char c)
{
	bool negated = pattern[0] == '[' && (pattern[1] == '!' || pattern[1] == '^'), found = false;
	const char *set = pattern + 1 + negated;
	const char *end = pattern[0] == '[' && set[0] ? strchr(set + 1, ']') : NULL;

	if (!end)
		return pattern[0] == '?' || pattern[0] == c ? pattern + 1 : NULL;
	while (set < end) {
		int width = set + 2 < end && set[1] == '-' ? 3 : 1;

		found |= set[0] <= c && c <= set[width - 1];
		set += width;
	}
	return found != negated ? end + 1 : NULL;
}

bool glob_matches(const char *pattern, const char *text)
{
	const char *after_star = NULL, *star_end = NULL, *next;

	while (*text) {
		if (*pattern == '*') {
			after_star = ++pattern;
			star_end = text;
		} else if ((next = match_one(pattern, *text))) {
			pattern = next;
			text++;
		} else if (after_star) {
			pattern = after_star;
			text = ++star_end;
		} else {
			return false;
		}
	}
	return !pattern[strspn(pattern, "*")];
}

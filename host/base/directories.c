#include "host/base/directories.h"

#include <sys/stat.h>

#include "host/base/memory.h"

char *user_cache_directory(void)
{
	const char *cache = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");

	if (cache && cache[0] == '/')
		return format_text("%s/tracewire", cache);
	return home ? format_text("%s/.cache/tracewire", home) : NULL;
}

bool make_parent_directories(const char *path, struct error *error)
{
	AUTO_FREE char *copy = duplicate_text(path);

	for (char *slash = copy; *slash && (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		if (mkdir(copy, 0700) != 0 && errno != EEXIST)
			return fail_errno(error, "cannot create %s", copy);
		*slash = '/';
	}
	return true;
}

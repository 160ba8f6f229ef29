/* Shortens any names, one a line. */
#include "tests/unit/short_names.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *lines = duplicate(data, size);

	if (!short_names_hold(lines))
		abort();
	return 0;
}

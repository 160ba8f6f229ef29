/* What must hold of any set of shortened names, for the unit test and the fuzzer. */
#pragma once

#include "host/analyses/profile/short_names.h"

/* Whether the functions, one a line, get names that fit and differ. */
static inline bool short_names_hold(const char *lines)
{
	const size_t width = 30;
	AUTO_FREE char *copy = duplicate_text(lines);
	struct labels labels = {0};
	struct target target = {0};
	struct map seen = {0};
	bool holds = true;
	uint32_t id = 0;

	for (char *rest = copy; rest;)
		labels_of_frame(&labels, &target,
				&(struct stack_frame){id++, .function = strsep(&rest, "\n")});
	labels_tell_apart(&labels);
	labels_shorten(&labels, width);
	vector_for_each(label, &labels.all)
		holds &= strlen((*label)->short_name) <= width &&
			 !map_put(&seen, (uintptr_t)(*label)->short_name, *label);
	map_free(&seen, NULL);
	labels_free(&labels);
	return holds;
}

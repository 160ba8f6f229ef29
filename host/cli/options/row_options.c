#include "host/cli/options/row_options.h"

#include "host/base/strings.h"

bool option_profile_key(void *setting, const char *value, struct error *error)
{
	static const char *const keys[] = {"function", "line",	  "address", "module",
					   "thread",   "process", "cpu",     NULL};

	return option_choice(value, keys, setting, error);
}

static bool option_pattern(void *setting, const char *value, struct error *error)
{
	AUTO_FREE char *copy = duplicate_text(value);
	const char *pattern = trim_text(copy);

	if (!*pattern)
		return fail_usage(error, "give the name of a function or a module, or a glob");
	vector_push((frame_patterns *)setting, duplicate_text(pattern));
	return true;
}

#define AT(member) offsetof(struct row_options, member)

const struct option_row row_option_rows[] = {
	{"hide", 0, "NAME", "count this function or module for its caller; a glob, and may repeat",
	 option_pattern, AT(pruning.hide)},
	{"focus", 0, "NAME", "keep only the stacks through it; likewise", option_pattern,
	 AT(pruning.focus)},
	{"no-inline", 0, NULL, "count inlined code for the function that it is in", option_flag,
	 AT(pruning.no_inline)},
	{"collapse-recursion", 0, NULL, "show a repeated call or cycle of calls once", option_flag,
	 AT(pruning.collapse_recursion)},
	{"full-names", 0, NULL, "keep template arguments and parameters", option_flag,
	 AT(full_names)},
	{"limit", 0, "N", "show only the N largest rows", option_count, AT(limit)},
	{0},
};

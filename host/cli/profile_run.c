#include "host/cli/profile_run.h"

#include "host/cli/command.h"
#include "host/cli/compare_run.h"
#include "host/cli/options/row_options.h"

static bool option_sort(void *setting, const char *value, struct error *error)
{
	return option_either(value, "self", "total", setting, error);
}

static bool option_percent(void *setting, const char *value, struct error *error)
{
	char *end;
	double percent = strtod(value, &end);

	if (end == value || end[strspn(end, " %")] || !(percent >= 0 && percent <= 100))
		return fail_usage(error, "'%s' is not a percentage from 0 to 100", value);
	*(double *)setting = percent;
	return true;
}

#define AT(member) offsetof(struct profile_options, member)

const struct option_row profile_shape_rows[] = {
	{"by", 0, "KEY", PROFILE_KEY_HELP, option_profile_key, AT(key)},
	{"sort", 0, "COLUMN", "order a flat table by self or total", option_sort, AT(by_total)},
	{"invert", 0, NULL, "start the tree at the innermost frames", option_flag,
	 AT(reshaping.invert)},
	{"callers", 0, "FUNCTION", "show only the paths that lead to it", option_text,
	 AT(reshaping.callers_of)},
	{"callees", 0, "FUNCTION", "show only what it calls", option_text,
	 AT(reshaping.callees_of)},
	{"diff", 0, "OLD", "compare with an earlier recording", option_text, AT(old_file)},
	{"min-percent", 0, "N", "hide what has a smaller total (0.5 in a tree)", option_percent,
	 AT(min_percent)},
	{0},
};

static bool check_options(const struct profile *profile, struct error *error)
{
	const struct profile_options *options = &profile->options;

	if (options->reshaping.callers_of && options->reshaping.callees_of)
		return fail_usage(error, "give --callers or --callees, not both");
	if (options->format == PROFILE_FOLDED && options->rows.limit)
		return fail_usage(error, "--limit is for tables and trees, not for folded lines");
	if (!options->old_file && (options->compares_shares || profile->gate.rules.count))
		return fail_usage(error, "%s needs --diff, with the recording to compare with",
				  options->compares_shares ? "--shares" : "--fail-if");
	return true;
}

int profile_run(struct view_options *options, const struct operands *files, struct profile *profile,
		view_function *old_view, view_function *view, struct error *error)
{
	const char *old_file = profile->options.old_file;

	if (!check_options(profile, error))
		return exit_status_of(error);
	int old_status =
		old_file ? compare_read_old(options, old_file, old_view, profile, error) : 0;

	if (old_status && old_status != EXIT_STRICT)
		return old_status;
	int status = view_run(options, files, view, profile, error);

	return compare_conclude(&profile->gate, "sampled function or total", status ?: old_status,
				error);
}

/* `tracewire profile`: shows where the samples or the time went. */
#include "host/views/profile/profile.h"

#include "host/cli/command.h"
#include "host/cli/view_run.h"

static bool option_format(void *setting, const char *value, struct error *error)
{
	static const char *const formats[] = {"flat", "tree", "folded", NULL};
	unsigned index = 0;
	bool known = option_choice(value, formats, &index, error);

	*(enum profile_format *)setting = PROFILE_FLAT + index;
	return known;
}

static bool option_key(void *setting, const char *value, struct error *error)
{
	static const char *const keys[] = {"function", "line", "module", "thread", "cpu", NULL};

	return option_choice(value, keys, setting, error);
}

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

static const struct option_row rows[] = {
	{"format", 0, "FORMAT", "flat, tree or folded", option_format, AT(format)},
	{"by", 0, "KEY", "function, line, module, thread or cpu", option_key, AT(key)},
	{"sort", 0, "COLUMN", "order a flat table by self or total", option_sort, AT(by_total)},
	{"invert", 0, NULL, "start the tree at the innermost frames", option_flag,
	 AT(reshaping.invert)},
	{"callers", 0, "FUNCTION", "show only the paths that lead to it", option_text,
	 AT(reshaping.callers_of)},
	{"callees", 0, "FUNCTION", "show only what it calls", option_text,
	 AT(reshaping.callees_of)},
	{"fold-kernel", 0, NULL, "show the kernel as one frame", option_flag, AT(fold_kernel)},
	{"diff", 0, "OLD", "compare with an earlier recording", option_text, AT(old_file)},
	{"off-cpu", 0, NULL, "count time off the CPU, in a file not made by record --off-cpu",
	 option_flag, AT(off_cpu)},
	{"min-percent", 0, "N", "hide what has a smaller total (0.5 in a tree)", option_percent,
	 AT(min_percent)},
	{0},
};

static int read_old(const struct view_options *options, struct profile *profile,
		    struct error *error)
{
	struct view_options old = *options;

	if (!view_check_output(options, profile->options.old_file, error))
		return exit_status_of(error);
	old.inputs.items = &profile->options.old_file;
	old.inputs.count = 1;
	old.output = NULL;
	return view_run(&old, NULL, profile_read_old, profile, error);
}

static int run(int argc, char **argv, struct error *error)
{
	AUTO(profile_free) struct profile profile = {.options.min_percent = -1};
	AUTO(view_options_free) struct view_options options = {0};
	struct operands files;
	const struct usage usage = {
		.synopsis = "tracewire profile [FILE...] [OPTION...]",
		.description =
			"Shows where the samples went, or the wall-clock time of record --off-cpu.",
		.examples = "  tracewire profile\n"
			    "  tracewire profile --format tree --comm nginx\n"
			    "  tracewire profile --callers memcpy\n"
			    "  tracewire profile --by line perf.data\n"
			    "  tracewire profile --diff trace.twr.old\n"
			    "  tracewire profile --format folded -o stacks.txt\n",
		.tables =
			(const struct option_table[]){
				{"Profile", rows, &profile.options},
				{"What to read", view_option_rows, &options},
				{"Where images are", image_option_rows, &options.images},
				{0}},
	};

	if (!options_parse(&usage, argc, argv, &files, error))
		return exit_status_of(error);
	if (profile.options.reshaping.callers_of && profile.options.reshaping.callees_of) {
		fail_usage(error, "give --callers or --callees, not both");
		return EXIT_USAGE;
	}
	int old_status = profile.options.old_file ? read_old(&options, &profile, error) : 0;

	if (old_status && old_status != EXIT_STRICT)
		return old_status;
	int status = view_run(&options, &files, profile_view, &profile, error);

	return status ? status : old_status;
}

const struct command command_profile = {"profile", "Show where the samples or the time went", run};

/* `tracewire profile`: shows where the samples or the time went. */
#include "host/cli/command.h"
#include "host/cli/compare_run.h"
#include "host/cli/options/row_options.h"
#include "host/cli/profile_run.h"

static bool option_format(void *setting, const char *value, struct error *error)
{
	static const char *const formats[] = {"flat", "tree", "folded", "jsonl", NULL};
	unsigned index = 0;
	bool known = option_choice(value, formats, &index, error);

	*(enum profile_format *)setting = PROFILE_FLAT + index;
	return known;
}

#define AT(member) offsetof(struct profile_options, member)

static const struct option_row rows[] = {
	{"format", 0, "FORMAT", "flat, tree, folded or jsonl", option_format, AT(format)},
	{"fold-kernel", 0, NULL, "show the kernel as one frame", option_flag, AT(fold_kernel)},
	{"off-cpu", 0, NULL, "count time off the CPU, in a file not made by record --off-cpu",
	 option_flag, AT(off_cpu)},
	{0},
};

static const struct option_row diff_rows[] = {
	{"shares", 0, NULL, "compare shares of the total, not amounts", option_flag,
	 offsetof(struct profile, options.compares_shares)},
	{"fail-if", 0, "RULE", FAIL_IF_HELP, gate_add_rule, offsetof(struct profile, gate)},
	{0},
};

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
			    "  tracewire profile --hide 'std::*' --no-inline --limit 20\n"
			    "  tracewire profile --by line perf.data\n"
			    "  tracewire profile --diff trace.twr.old --fail-if 'total > +10%'\n"
			    "  tracewire profile --format folded -o stacks.txt\n",
		.tables =
			(const struct option_table[]){
				{"Profile", rows, &profile.options},
				{"Tables and trees", profile_shape_rows, &profile.options},
				{"Frames and rows", row_option_rows, &profile.options.rows},
				{"With --diff", diff_rows, &profile},
				{"What to read", view_option_rows, &options},
				{"Where images are", image_option_rows, &options.images},
				{0}},
	};

	if (!options_parse(&usage, argc, argv, &files, error))
		return exit_status_of(error);
	return profile_run(&options, &files, &profile, profile_read_old, profile_view, error);
}

const struct command command_profile = {"profile", "Show where the samples or the time went", run};

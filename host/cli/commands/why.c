/* `tracewire why`: explains why a task, a span or a range of time was slow. */
#include "host/views/why/why.h"

#include "host/cli/command.h"
#include "host/cli/view_run.h"

static bool option_worst(void *setting, const char *value, struct error *error)
{
	const unsigned *count = setting;

	return option_count(setting, value, error) &&
	       ((*count && *count <= WHY_MAX_COUNT) ||
		fail_usage(error, "%s is not from 1 to %d", value, WHY_MAX_COUNT));
}

static const struct option_row rows[] = {
	{"format", 0, "FORMAT", "text or jsonl", option_jsonl, offsetof(struct why_options, jsonl)},
	{"span", 0, "GLOB", "explain the slowest spans with such a name", option_text,
	 offsetof(struct why_options, delays.span)},
	{"worst", 0, "N", "explain the N longest (5)", option_worst,
	 offsetof(struct why_options, delays.count)},
	{"stacks", 0, NULL, "print the whole stack of each wait and waker", option_flag,
	 offsetof(struct why_options, stacks)},
	{0},
};

static int run(int argc, char **argv, struct error *error)
{
	struct why_options settings = {0};
	AUTO(view_options_free) struct view_options options = {0};
	struct operands files;
	const struct usage usage = {
		.synopsis = "tracewire why [FILE...] [OPTION...]",
		.description =
			"Lists the longest delays, and follows each through its wakers to the cause.\n"
			"Record with --latency.",
		.examples = "  tracewire why\n"
			    "  tracewire why --comm control --worst 1 --stacks\n"
			    "  tracewire why --span frame\n"
			    "  tracewire why --comm control --time +2,+2.1\n",
		.tables =
			(const struct option_table[]){
				{"Delays", rows, &settings},
				{"What to read", view_option_rows, &options},
				{"Where images are", image_option_rows, &options.images},
				{0}},
	};

	if (!options_parse(&usage, argc, argv, &files, error))
		return exit_status_of(error);
	return view_run(&options, &files, why_view, &settings, error);
}

const struct command command_why = {"why", "Explain why a task or a span was slow", run};

/* `tracewire sched`: shows run time, wait time and wake-up latency. */
#include "host/views/sched/sched.h"

#include "host/cli/command.h"
#include "host/cli/view_run.h"

enum {
	DEFAULT_WORST = 5,
	MAX_WORST = 10000
};

static bool option_order(void *setting, const char *value, struct error *error)
{
	static const char *const orders[] = {"run",	"runnable", "sleep",
					     "latency", "switches", NULL};

	return option_choice(value, orders, setting, error);
}

static bool option_worst(void *setting, const char *value, struct error *error)
{
	return option_count(setting, value, error) &&
	       (*(unsigned *)setting <= MAX_WORST ||
		fail_usage(error, "%s is more than %d", value, MAX_WORST));
}

static const struct option_row rows[] = {
	{"format", 0, "FORMAT", "text or jsonl", option_jsonl,
	 offsetof(struct sched_options, jsonl)},
	{"sort", 0, "COLUMN", "order tasks by run, runnable, sleep, latency or switches",
	 option_order, offsetof(struct sched_options, order)},
	{"worst", 0, "N", "list the N slowest wake-ups, and waits after a preemption (5)",
	 option_worst, offsetof(struct sched_options, worst_count)},
	{0},
};

static int run(int argc, char **argv, struct error *error)
{
	struct sched_options settings = {.worst_count = DEFAULT_WORST};
	AUTO(view_options_free) struct view_options options = {0};
	struct operands files;
	const struct usage usage = {
		.synopsis = "tracewire sched [FILE...] [OPTION...]",
		.description =
			"Shows how long tasks ran, waited for a CPU and slept, and what delayed them.",
		.examples = "  tracewire sched\n"
			    "  tracewire sched --sort latency --worst 20\n"
			    "  tracewire sched --comm audio --time +2,+3\n"
			    "  tracewire sched --format jsonl perf.data\n",
		.tables =
			(const struct option_table[]){
				{"Scheduling", rows, &settings},
				{"What to read", view_option_rows, &options},
				{"Where images are", image_option_rows, &options.images},
				{0}},
	};

	if (!options_parse(&usage, argc, argv, &files, error))
		return exit_status_of(error);
	return view_run(&options, &files, sched_view, &settings, error);
}

const struct command command_sched = {"sched", "Show run time, wait time and wake-up latency", run};

/* `tracewire report`: prints a recording's events in time order. */
#include "host/views/report/report.h"
#include "host/cli/command.h"
#include "host/cli/view_run.h"

static int run(int argc, char **argv, struct error *error)
{
	AUTO(view_options_free) struct view_options options = {0};
	struct report_settings settings = {0};
	struct operands files;
	const struct usage usage = {
		.synopsis = "tracewire report [FILE...] [OPTION...]",
		.description = "Prints a recording's events in time order, with their stacks.",
		.examples =
			"  tracewire report\n"
			"  tracewire report trace.dat -e sched_switch --filter 'next_pid == 263'\n"
			"  tracewire report perf.data --sysroot ./rootfs --time +1,+1.5\n"
			"  tracewire report --format jsonl | jq .event\n",
		.tables =
			(const struct option_table[]){
				{"Output", report_option_rows, &settings},
				{"What to read", view_option_rows, &options},
				{"Where images are", image_option_rows, &options.images},
				{0},
			},
	};

	if (!options_parse(&usage, argc, argv, &files, error))
		return exit_status_of(error);
	return view_run(&options, &files, report_view, &settings, error);
}

const struct command command_report = {"report", "Print events in time order, with stacks", run};

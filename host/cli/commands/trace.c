/* `tracewire trace`: prints a target's events as they happen. */
#include "host/cli/command.h"
#include "host/cli/live_run.h"
#include "host/cli/options/tracer_options.h"
#include "host/views/report/report.h"

static int run(int argc, char **argv, struct error *error)
{
	AUTO(record_options_free) struct record_options record = {0};
	AUTO(view_options_free) struct view_options view = {0};
	struct report_settings report = {0};
	const struct usage usage = {
		.synopsis = "tracewire trace [OPTION...] [-- COMMAND [ARGUMENT...]]",
		.description =
			"Records as `record` does, and prints as `report` does, as it happens.",
		.examples =
			"  tracewire trace -t ssh://root@board -e sched_switch\n"
			"  tracewire trace -e 'syscalls:sys_enter_open*' -- ls /\n"
			"  tracewire trace -e uprobe:libc:inet_pton/max-stack=3/ -- ping -6 -c 1 ::1\n",
		.tables =
			(const struct option_table[]){
				{"Options", live_output_option_rows, &view},
				{"Printing", report_option_rows, &report},
				{"Targets", target_option_rows, &record},
				{"What to record", event_option_rows, &record},
				{"Kernel functions", tracer_option_rows, &record},
				{"Whom, and how long", scope_option_rows, &record},
				{"Where images are", image_option_rows, &view.images},
				{0}},
	};

	if (!record_options_parse(&record, &usage, argc, argv, error))
		return exit_status_of(error);
	record.capture.stdout_is_data = report.jsonl && !view.output;
	return live_run(&record, &view, report_view, &report, NULL, error);
}

const struct command command_trace = {"trace", "Print a target's events as they happen", run};

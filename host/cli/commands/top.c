/* `tracewire top`: shows a live profile. */
#include "host/views/top/top.h"

#include "host/capture/capture.h"
#include "host/cli/command.h"
#include "host/cli/live_run.h"
#include "host/cli/options/row_options.h"

#define SHORTEST_INTERVAL (100 * MILLISECOND)

static bool option_interval(void *setting, const char *value, struct error *error)
{
	return option_duration(setting, value, error) &&
	       (*(uint64_t *)setting >= SHORTEST_INTERVAL ||
		fail_usage(error, "%s is shorter than 100ms", value));
}

static const struct option_row rows[] = {
	{"refresh", 0, "TIME", "time between updates (1s)", option_interval,
	 offsetof(struct top_options, interval)},
	{"by", 0, "KEY", PROFILE_KEY_HELP, option_profile_key, offsetof(struct top_options, key)},
	{"format", 0, "FORMAT", "text or jsonl", option_jsonl, offsetof(struct top_options, jsonl)},
	{0},
};

static bool link_is_down(void *capture, const struct target *target)
{
	return capture_target_is_silent(*(struct capture **)capture, target->index);
}

static void free_settings(struct top_options *settings)
{
	pruning_free(&settings->rows.pruning);
}

static int run(int argc, char **argv, struct error *error)
{
	AUTO(record_options_free)
	struct record_options record = {.capture.purpose = CAPTURE_PROFILE};
	AUTO(view_options_free) struct view_options options = {0};
	struct capture *capture = NULL;
	AUTO(free_settings)
	struct top_options settings = {SECOND, link_is_down, .context = &capture};
	const struct usage usage = {
		.synopsis = "tracewire top [OPTION...] [-- COMMAND...]",
		.description = "Shows a live profile of a target, with the load of each CPU.",
		.examples = "  tracewire top -t ssh://root@board\n"
			    "  tracewire top -t tcp://board -g -p 1234\n"
			    "  tracewire top -e page-faults --refresh 2s\n",
		.tables =
			(const struct option_table[]){
				{"Display", rows, &settings},
				{"Frames and rows", row_option_rows, &settings.rows},
				{"Targets", target_option_rows, &record},
				{"What to record", event_option_rows, &record},
				{"Whom, and how long", scope_option_rows, &record},
				{"Where images are", image_option_rows, &options.images},
				{0}},
	};

	if (!record_options_parse(&record, &usage, argc, argv, error))
		return exit_status_of(error);
	if (!settings.jsonl && (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))) {
		fail_usage(error, "top needs a terminal; in a script, give --format jsonl");
		return EXIT_USAGE;
	}
	record.capture.stdout_is_data = true;
	return live_run(&record, &options, settings.jsonl ? top_jsonl_view : top_view, &settings,
			&capture, error);
}

const struct command command_top = {"top", "Show a live profile", run};

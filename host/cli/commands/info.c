/* `tracewire info`: shows what a recording holds and what it lacks. */
#include "host/views/info/info.h"
#include "host/cli/command.h"
#include "host/cli/view_run.h"

static bool set_format(void *setting, const char *value, struct error *error)
{
	return option_either(value, "text", "json", setting, error);
}

static const struct option_row rows[] = {
	{"format", 0, "KIND", "text (the default) or json", set_format,
	 offsetof(struct info_settings, json)},
	{0},
};

static int run(int argc, char **argv, struct error *error)
{
	AUTO(view_options_free) struct view_options options = {0};
	struct info_settings settings = {0};
	struct operands files;
	const struct usage usage = {
		.synopsis = "tracewire info [FILE...] [OPTION...]",
		.description = "Shows a recording's targets, CPUs, events, losses and images.",
		.examples = "  tracewire info\n"
			    "  tracewire info perf.data --sysroot ./rootfs\n"
			    "  tracewire info --format json | jq '.targets[].cpus'\n",
		.tables =
			(const struct option_table[]){
				{"Output", rows, &settings},
				{"What to read", view_option_rows, &options},
				{"Where images are", image_option_rows, &options.images},
				{0},
			},
	};

	if (!options_parse(&usage, argc, argv, &files, error))
		return exit_status_of(error);
	return view_run(&options, &files, info_view, &settings, error);
}

const struct command command_info = {"info", "Show what a recording holds and what it lacks", run};

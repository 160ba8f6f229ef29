/* `tracewire noise`: sums up the timerlat, osnoise and hwlat tracers. */
#include "host/views/noise/noise.h"

#include "host/cli/command.h"
#include "host/cli/view_run.h"

static const struct option_row rows[] = {
	{"format", 0, "FORMAT", "text or jsonl", option_jsonl,
	 offsetof(struct noise_settings, jsonl)},
	{0},
};

static int run(int argc, char **argv, struct error *error)
{
	struct noise_settings settings = {0};
	AUTO(view_options_free) struct view_options options = {0};
	struct operands files;
	const struct usage usage = {
		.synopsis = "tracewire noise [FILE...] [OPTION...]",
		.description =
			"Shows, for each CPU, what the timerlat, osnoise or hwlat tracer measured.",
		.examples = "  tracewire record -t ssh://root@board --tracer timerlat -d 60\n"
			    "  tracewire noise\n"
			    "  tracewire noise --cpu 2-3 --format jsonl\n",
		.tables =
			(const struct option_table[]){
				{"Output", rows, &settings},
				{"What to read", view_option_rows, &options},
				{"Where images are", image_option_rows, &options.images},
				{0}},
	};

	if (!options_parse(&usage, argc, argv, &files, error))
		return exit_status_of(error);
	return view_run(&options, &files, noise_view, &settings, error);
}

const struct command command_noise = {"noise", "Show timer latency and system noise", run};

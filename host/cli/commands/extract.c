/* `tracewire extract`: fetches what is already in a target's buffer. */
#include "host/cli/command.h"
#include "host/cli/options/record_options.h"
#include "host/cli/record_run.h"

struct settings {
	struct record_options record;
	bool strict;
};

static const struct option_row rows[] = {
	{"instance", 0, "NAME", "the buffer of this tracefs instance (default: the top-level one)",
	 option_text, offsetof(struct settings, record.capture.instance)},
	{"output", 'o', "FILE", "where to write (default trace.twr; - is stdout)", option_text,
	 offsetof(struct settings, record.capture.path)},
	{"strict", 0, NULL, "exit with 3 if anything was lost", option_flag,
	 offsetof(struct settings, strict)},
	{0},
};

static int extract(struct settings *settings, int argc, char **argv, struct error *error)
{
	const struct capture_options *options = &settings->record.capture;
	const struct usage usage = {
		.synopsis = "tracewire extract [--instance NAME] [OPTION...]",
		.description =
			"Moves what is already in one of the target's trace buffers into a file, such as\n"
			"a boot that was traced with the parameters from `record --print-cmdline`.",
		.examples = "  tracewire extract -t ssh://root@board -o boot.twr\n"
			    "  tracewire extract -t tcp://board --instance boot_map\n",
		.tables = (const struct option_table[]){{"Options", rows, settings},
							{"Targets", target_option_rows,
							 &settings->record},
							{0}},
	};

	if (!record_options_parse(&settings->record, &usage, argc, argv, error))
		return exit_status_of(error);
	if (options->command) {
		fail_usage(error, "unexpected '%s'; name the file with -o", options->command[0]);
		return EXIT_USAGE;
	}
	return record_run(options, &(struct image_options){0}, settings->strict, error);
}

static int run(int argc, char **argv, struct error *error)
{
	struct settings settings = {
		.record.capture = {.purpose = CAPTURE_EXTRACT, .path = "trace.twr"}};
	int status = extract(&settings, argc, argv, error);

	record_options_free(&settings.record);
	return status;
}

const struct command command_extract = {"extract", "Fetch what is already in a target's buffer",
					run};

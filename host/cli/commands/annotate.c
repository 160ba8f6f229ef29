/* `tracewire annotate`: shows a function's source lines and instructions with their shares. */
#include "host/views/annotate/annotate.h"

#include <sys/stat.h>

#include "host/base/strings.h"
#include "host/cli/command.h"
#include "host/cli/view_run.h"

static bool check_folder(const char *path, struct error *error)
{
	struct stat status;

	if (stat(path, &status) != 0)
		return fail_errno(error, "cannot use %s", path);
	return S_ISDIR(status.st_mode) || fail(error, "cannot use %s: it is not a directory", path);
}

static bool add_directory(void *setting, const char *value, struct error *error)
{
	struct source_options *sources = setting;

	vector_push(&sources->directories, value);
	return check_folder(value, error);
}

static bool add_prefix_map(void *setting, const char *value, struct error *error)
{
	struct source_options *sources = setting;
	const char *equals = strchr(value, '=');

	if (!equals || equals == value || !equals[1])
		return fail_usage(error, "'%s' is not OLD=NEW, such as /usr/src/debug/app/1.0=src",
				  value);
	vector_push(&sources->prefix_maps,
		    {duplicate(value, (size_t)(equals - value)), equals + 1});
	return check_folder(equals + 1, error);
}

#define AT(member) offsetof(struct annotate_options, member)

static const struct option_row rows[] = {
	{"format", 0, "FORMAT", "text or jsonl", option_jsonl, AT(jsonl)},
	{"source-dir", 0, "DIR", "a folder of source files", add_directory, AT(sources)},
	{"prefix-map", 0, "OLD=NEW", "sources that were compiled under OLD are now under NEW",
	 add_prefix_map, AT(sources)},
	{"off-cpu", 0, NULL, "count time off the CPU, in a file not made by record --off-cpu",
	 option_flag, AT(off_cpu)},
	{0},
};

static void free_settings(struct annotate_options *settings)
{
	vector_for_each(map, &settings->sources.prefix_maps)
		free(map->old);
	vector_free(&settings->sources.prefix_maps);
	vector_free(&settings->sources.directories);
}

static int run(int argc, char **argv, struct error *error)
{
	AUTO(free_settings) struct annotate_options settings = {0};
	AUTO(view_options_free) struct view_options options = {0};
	struct operands words;
	const struct usage usage = {
		.synopsis = "tracewire annotate FUNCTION [FILE...] [OPTION...]",
		.description =
			"Shows a function's source lines and instructions, with their shares.",
		.examples = "  tracewire annotate mix\n"
			    "  tracewire annotate 'parse_*' perf.data --source-dir src\n"
			    "  tracewire annotate vfs_read --vmlinux vmlinux\n",
		.tables =
			(const struct option_table[]){
				{"Annotation", rows, &settings},
				{"What to read", view_option_rows, &options},
				{"Where images are", image_option_rows, &options.images},
				{0}},
	};

	if (!options_parse(&usage, argc, argv, &words, error))
		return exit_status_of(error);
	AUTO_FREE char *function = duplicate_text(words.count ? words.words[0] : "");

	settings.function = trim_text(function);
	if (!*settings.function) {
		fail_usage(error, "name a function; `tracewire profile` lists them");
		return EXIT_USAGE;
	}
	return view_run(&options, &(struct operands){words.words + 1, words.count - 1},
			annotate_view, &settings, error);
}

const struct command command_annotate = {"annotate", "Show a function's lines and instructions",
					 run};

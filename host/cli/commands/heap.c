/* `tracewire heap`: shows who holds memory. */
#include "host/cli/command.h"
#include "host/cli/options/row_options.h"
#include "host/cli/profile_run.h"
#include "host/views/heap/heap_view.h"

struct settings {
	struct heap_view view;
	bool asks[HEAP_QUESTION_COUNT];
};

static bool option_format(void *setting, const char *value, struct error *error)
{
	static const char *const formats[] = {"flat", "tree", "folded", "text", "jsonl", NULL};
	static const enum profile_format of_profile[] = {PROFILE_FLAT, PROFILE_TREE, PROFILE_FOLDED,
							 PROFILE_AUTOMATIC, PROFILE_AUTOMATIC};
	struct settings *settings = setting;
	unsigned index;

	if (!option_choice(value, formats, &index, error))
		return false;
	settings->view.profile.options.format = of_profile[index];
	settings->view.jsonl = strcmp(formats[index], "jsonl") == 0;
	return true;
}

#define AT(member) offsetof(struct settings, member)

static const struct option_row rows[] = {
	{"leaks", 0, NULL, "the blocks that were never freed (the default)", option_flag,
	 AT(asks[HEAP_LEAKS])},
	{"peak", 0, NULL, "those that were held when the most was", option_flag,
	 AT(asks[HEAP_PEAK])},
	{"all", 0, NULL, "every allocation", option_flag, AT(asks[HEAP_ALL])},
	{"growth", 0, NULL, "how much was held over time", option_flag, AT(view.growth)},
	{"format", 0, "FORMAT", "text or jsonl by stack; or flat, tree or folded", option_format,
	 0},
	{"top", 0, "N", "show this many stacks (10 as text, all as jsonl)", option_count,
	 AT(view.top)},
	{0},
};

static bool asks_for_profile(const struct profile_options *options)
{
	const struct reshaping *reshaping = &options->reshaping;

	return options->format || options->key || options->by_total || options->old_file ||
	       options->min_percent >= 0 || reshaping->invert || reshaping->callers_of ||
	       reshaping->callees_of || pruning_is_wanted(&options->rows.pruning) ||
	       options->rows.full_names || options->rows.limit;
}

static bool settle(struct settings *settings, struct view_options *options, struct error *error)
{
	struct heap_view *view = &settings->view;
	unsigned asked = view->growth;

	for (enum heap_question question = 0; question < HEAP_QUESTION_COUNT; question++) {
		asked += settings->asks[question];
		if (settings->asks[question])
			view->question = question;
	}
	view->as_profile = asks_for_profile(&view->profile.options);
	/* The unwinder would count the allocator's own frames. */
	view->max_stack = options->max_stack;
	options->max_stack = 0;
	if (asked > 1)
		return fail_usage(error, "give one of --leaks, --peak, --all and --growth");
	if (view->profile.options.key == BY_CPU)
		return fail_usage(error, "allocations are not recorded by CPU; try --by thread");
	if (view->as_profile && (view->growth || view->jsonl || view->top))
		return fail_usage(error, "--growth, --top and jsonl do not go with a table's or a "
					 "tree's options, such as --diff and --by");
	return true;
}

static void free_settings(struct settings *settings)
{
	profile_free(&settings->view.profile);
}

static int run(int argc, char **argv, struct error *error)
{
	AUTO(free_settings) struct settings settings = {.view.profile.options.min_percent = -1};
	AUTO(view_options_free) struct view_options options = {0};
	struct profile *profile = &settings.view.profile;
	struct operands files;
	const struct usage usage = {
		.synopsis =
			"tracewire heap [FILE...] [--leaks | --peak | --all | --growth] [OPTION...]",
		.description = "Shows who holds memory, in a recording made with --heap.",
		.examples = "  tracewire heap\n"
			    "  tracewire heap --peak --format tree\n"
			    "  tracewire heap --all --by line\n"
			    "  tracewire heap --growth\n"
			    "  tracewire heap --diff trace.twr.old\n",
		.tables =
			(const struct option_table[]){
				{"Heap", rows, &settings},
				{"Tables and trees", profile_shape_rows, &profile->options},
				{"Their frames and rows", row_option_rows, &profile->options.rows},
				{"What to read", view_option_rows, &options},
				{"Where images are", image_option_rows, &options.images},
				{0}},
	};

	if (!options_parse(&usage, argc, argv, &files, error) ||
	    !settle(&settings, &options, error))
		return exit_status_of(error);
	return profile_run(&options, &files, profile, heap_view_read_old, heap_view_show, error);
}

const struct command command_heap = {"heap", "Show who holds memory", run};

/* `tracewire graph`: shows the kernel's function graph, from a file or live. */
#include "host/views/graph/graph.h"
#include "host/cli/command.h"
#include "host/cli/live_run.h"
#include "host/cli/options/tracer_options.h"

#define SYNOPSIS                                                                                   \
	"tracewire graph [OPTION...] [FILE...]\n"                                                  \
	"       tracewire graph --graph GLOB [OPTION...] [-- COMMAND [ARGUMENT...]]"
#define DESCRIPTION                                                                                 \
	"Shows the kernel's function graph, a task at a time, with the inlined functions between\n" \
	"each caller and callee. With --graph it records and shows it live;\n"                      \
	"`tracewire graph --graph GLOB --help` lists the options for that."
#define EXAMPLES                                                                                   \
	"  tracewire record -t ssh://root@board --graph vfs_read -- cat /proc/version\n"           \
	"  tracewire graph --vmlinux vmlinux\n"                                                    \
	"  tracewire graph --summary --sort self trace.dat\n"                                      \
	"  tracewire graph -t ssh://root@board --graph exit_mmap --depth 3 -- true\n"

static bool apply_order(void *setting, const char *value, struct error *error)
{
	static const char *const orders[] = {
		[GRAPH_BY_TOTAL] = "total", [GRAPH_BY_SELF] = "self", [GRAPH_BY_CALLS] = "calls",
		[GRAPH_BY_MEAN] = "mean",   [GRAPH_BY_MAX] = "max",   NULL};

	return option_choice(value, orders, setting, error);
}

#define GRAPH(member) offsetof(struct graph_settings, member)

static const struct option_row rows[] = {
	{"format", 0, "KIND", "text (the default) or jsonl", option_jsonl, GRAPH(jsonl)},
	{"no-inline", 0, NULL, "leave inlined callers out, and read no debug information",
	 option_flag, GRAPH(no_inline)},
	{"sites", 0, NULL, "show where each call was made", option_flag, GRAPH(show_sites)},
	{"retval", 0, NULL, "show return values, where the kernel recorded them", option_flag,
	 GRAPH(show_return_values)},
	{"summary", 0, NULL, "calls and times per function, in place of the graph", option_flag,
	 GRAPH(summary)},
	{"sort", 0, "KEY", "of the summary: total (the default), self, calls, mean or max",
	 apply_order, GRAPH(order)},
	{0},
};

static int run_on_files(int argc, char **argv, struct error *error)
{
	AUTO(view_options_free) struct view_options view = {0};
	struct graph_settings settings = {0};
	struct operands files;
	const struct usage usage = {
		SYNOPSIS, DESCRIPTION, EXAMPLES,
		(const struct option_table[]){{"Options", rows, &settings},
					      {"Input and selectors", view_option_rows, &view},
					      {"Where images are", image_option_rows, &view.images},
					      {0}}};

	if (!options_parse(&usage, argc, argv, &files, error))
		return exit_status_of(error);
	return view_run(&view, &files, graph_view, &settings, error);
}

static int run_live(int argc, char **argv, struct error *error)
{
	AUTO(record_options_free) struct record_options record = {0};
	AUTO(view_options_free) struct view_options view = {0};
	struct graph_settings settings = {0};
	const struct usage usage = {
		SYNOPSIS, DESCRIPTION, EXAMPLES,
		(const struct option_table[]){{"Options", rows, &settings},
					      {"Output", live_output_option_rows, &view},
					      {"Targets", target_option_rows, &record},
					      {"Kernel functions", tracer_option_rows, &record},
					      {"Other events", event_option_rows, &record},
					      {"Whom, and how long", scope_option_rows, &record},
					      {"Where images are", image_option_rows, &view.images},
					      {0}}};

	if (!record_options_parse(&record, &usage, argc, argv, error))
		return exit_status_of(error);
	record.capture.stdout_is_data = settings.jsonl && !view.output;
	return live_run(&record, &view, graph_view, &settings, NULL, error);
}

/* -t, -e, -p and -C select from a file but say what to record live, so the form comes first. */
static bool is_live(int argc, char **argv)
{
	for (int i = 1; i < argc && strcmp(argv[i], "--") != 0; i++) {
		if (strcmp(argv[i], "--graph") == 0 || starts_with(argv[i], "--graph="))
			return true;
	}
	return false;
}

static int run(int argc, char **argv, struct error *error)
{
	return (is_live(argc, argv) ? run_live : run_on_files)(argc, argv, error);
}

const struct command command_graph = {"graph", "Show the kernel's function graph", run};

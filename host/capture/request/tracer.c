#include "host/capture/request/tracer.h"

#include <ctype.h>
#include <inttypes.h>

#include "host/layouts/messages.h"

#define IN_MODULE ":mod:"

enum {
	/* The kernel's parser cuts a longer word. */
	MAX_GLOB_LENGTH = 255
};

#define globs_for_each(glob, list)                                                                 \
	for (const char *(glob) = (list); (glob) && *(glob); (glob) += glob_length(glob) + 1)

static int glob_length(const char *glob)
{
	return (int)strcspn(glob, "\n");
}

static bool is_in_module(const char *glob)
{
	return memmem(glob, (size_t)glob_length(glob), IN_MODULE, strlen(IN_MODULE));
}

/* Any other word after a colon is a command to the kernel, such as traceoff, that would outlast us.
 */
static bool check_glob(const char *glob, struct error *error)
{
	const char *colon = strchr(glob, ':');
	const char *module =
		colon && starts_with(colon, IN_MODULE) ? colon + strlen(IN_MODULE) : "";

	if (strlen(glob) > MAX_GLOB_LENGTH)
		return fail_usage(error, "a glob has at most %d characters", MAX_GLOB_LENGTH);
	if (*glob == '!' || isdigit((unsigned char)*glob) ||
	    (colon && (!*module || strchr(module, ':'))))
		return fail_usage(error, "'%s' is neither a glob of functions nor GLOB:mod:MODULE",
				  glob);
	return true;
}

bool tracer_add_globs(const char **list, const char *text, struct arena *arena, struct error *error)
{
	AUTO(buffer_free) struct buffer globs = {0};
	AUTO_FREE char *copy = duplicate_text(text);

	for (char *rest = copy; rest;) {
		char *glob = strsep(&rest, ", \t\r\n"), *module = strstr(glob, IN_MODULE);

		if (!*glob)
			continue;
		if (!check_glob(glob, error))
			return false;
		/* As modprobe does. */
		while (module && (module = strchr(module, '-')))
			*module = '_';
		buffer_printf(&globs, "%s%s\n", *glob == ':' ? "*" : "", glob);
	}
	if (!globs.size)
		return fail_usage(error, "no function is named");
	AUTO_FREE char *joined = format_text("%s%s", *list ?: "", buffer_text(&globs));

	*list = arena_copy(arena, joined, strlen(joined));
	return true;
}

bool tracer_check(const struct tracer_options *options, struct error *error)
{
	if (!options->graphs &&
	    (options->pruned || options->depth || options->threshold || options->call_sites))
		return fail_usage(error, "--prune, --depth, --threshold and --call-sites "
					 "need --graph");
	if (tracer_follows_functions(options) && options->noise.tracer)
		return fail_usage(error, "--tracer goes with neither --graph nor --function");
	if (!tracer_follows_functions(options) && (options->excluded || options->arguments))
		return fail_usage(error, "--exclude and --args need --graph or --function");
	if (options->threshold && options->arguments)
		return fail_usage(error, "with --threshold the kernel records no entries, so it "
					 "has no arguments to give; leave one of the two out");
	globs_for_each(glob, options->graphs)
	{
		if (is_in_module(glob) != is_in_module(options->graphs))
			return fail_usage(error,
					  "the kernel cannot combine --graph GLOB with --graph "
					  "GLOB:mod:MODULE; name the module with --function");
	}
	if (options->pruned && strstr(options->pruned, IN_MODULE))
		return fail_usage(error, "--prune takes no module; use --exclude for that");
	return true;
}

static void add_lines(struct buffer *lines, const char *file, const char *globs)
{
	globs_for_each(glob, globs)
		buffer_printf(lines, "%s %.*s\n", file, glob_length(glob), glob);
}

/* Only set_ftrace_filter knows modules, and it remembers those that are not loaded yet. */
static bool graphs_a_module(const struct tracer_options *options)
{
	return options->graphs && is_in_module(options->graphs);
}

static void add_settings(struct buffer *lines, const struct tracer_options *options)
{
	add_lines(lines, "set_ftrace_filter", options->functions);
	/* A graph starts only at a function that the filter passes. */
	if (options->functions || graphs_a_module(options))
		add_lines(lines, "set_ftrace_filter", options->graphs);
	if (!graphs_a_module(options) && options->graphs && strcmp(options->graphs, "*\n") != 0)
		add_lines(lines, "set_graph_function", options->graphs);
	add_lines(lines, "set_ftrace_notrace", options->excluded);
	add_lines(lines, "set_graph_notrace", options->pruned);
	if (options->depth)
		buffer_printf(lines, "max_graph_depth %u\n", options->depth);
	if (options->threshold)
		buffer_printf(lines, "tracing_thresh %" PRIu64 "\n",
			      MAX(options->threshold / MICROSECOND, 1));
}

/*
 * The function tracer cannot be held to the graph, so over a whole system it would record millions
 * of calls a second in vain. With a threshold there are no entries to match its records with.
 */
static bool wants_call_sites(const struct tracer_options *options, bool system_wide)
{
	if (options->call_sites != CALL_SITES_AUTO)
		return options->call_sites == CALL_SITES_FUNCTION;
	return !options->threshold &&
	       (!system_wide || options->functions || graphs_a_module(options));
}

void tracer_add_request(struct buffer *frames, const struct tracer_options *options,
			bool system_wide)
{
	AUTO(buffer_free) struct buffer lines = {0};

	if (!tracer_follows_functions(options))
		return;
	add_settings(&lines, options);
	buffer_add_message_frame(frames, FRAME_CONTROL,
				 MESSAGE(set_tracer, .graph = options->graphs != NULL,
					 .call_sites = wants_call_sites(options, system_wide),
					 .ignore_retaddr = options->call_sites != CALL_SITES_AUTO,
					 .arguments = options->arguments),
				 buffer_bytes(&lines));
}

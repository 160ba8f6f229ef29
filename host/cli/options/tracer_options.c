#include "host/cli/options/tracer_options.h"

#include "host/base/quantity.h"

#define TRACER(field) offsetof(struct record_options, current.tracer.field)

#define GLOB_APPLIER(name, field)                                                                  \
	static bool name(void *setting, const char *value, struct error *error)                    \
	{                                                                                          \
		struct record_options *options = setting;                                          \
                                                                                                   \
		return tracer_add_globs(&options->current.tracer.field, value, &options->arena,    \
					error);                                                    \
	}

GLOB_APPLIER(apply_graph, graphs)
GLOB_APPLIER(apply_function, functions)
GLOB_APPLIER(apply_exclude, excluded)
GLOB_APPLIER(apply_prune, pruned)

/* A bare number would be seconds, as elsewhere, where the kernel's users expect microseconds. */
static bool apply_threshold(void *setting, const char *value, struct error *error)
{
	if (!duration_has_unit(value))
		return fail_usage(error, "'%s' needs a unit, as in 100us or 2ms", value);
	return option_span(setting, value, error);
}

static bool apply_call_sites(void *setting, const char *value, struct error *error)
{
	static const char *const sources[] = {[CALL_SITES_AUTO] = "auto",
					      [CALL_SITES_FUNCTION] = "function",
					      [CALL_SITES_NONE] = "none",
					      NULL};

	return option_choice(value, sources, setting, error);
}

static bool apply_noise(void *setting, const char *value, struct error *error)
{
	return noise_options_parse(setting, value, error);
}

const struct option_row tracer_option_rows[] = {
	{"graph", 0, "GLOB[,...]",
	 "entries and exits of these functions and all that they call; GLOB:mod:MODULE gives a module's functions, even if it is loaded later",
	 apply_graph, 0},
	{"function", 0, "GLOB[,...]",
	 "calls of these functions; with --graph, the only callees that it shows", apply_function,
	 0},
	{"exclude", 0, "GLOB[,...]", "not these functions, but still what they call", apply_exclude,
	 0},
	{"prune", 0, "GLOB[,...]", "with --graph: neither these nor what they call", apply_prune,
	 0},
	{"depth", 0, "N", "with --graph: only N levels", option_count, TRACER(depth)},
	{"threshold", 0, "TIME", "with --graph: only calls that take this long, such as 100us",
	 apply_threshold, TRACER(threshold)},
	{"args", 0, NULL, "arguments, where the kernel has them", option_flag, TRACER(arguments)},
	{"call-sites", 0, "SOURCE",
	 "with --graph, what tells inlined callers: auto, function (the function tracer) or none",
	 apply_call_sites, TRACER(call_sites)},
	{"tracer", 0, "NAME[,TERM=TIME...]",
	 "timerlat, osnoise or hwlat, for `tracewire noise`; the terms are period, runtime and threshold",
	 apply_noise, TRACER(noise)},
	{0},
};

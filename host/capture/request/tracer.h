/* The options of ftrace's tracers, and the messages that ask for them. */
#pragma once

#include "host/capture/request/noise_tracer.h"

enum call_site_source {
	CALL_SITES_AUTO,
	CALL_SITES_FUNCTION, /* the function tracer, even where the kernel gives return addresses */
	CALL_SITES_NONE,
};

/* All zero is off. It owns nothing, so it may be copied. */
struct tracer_options {
	/* Lists of globs, each followed by a newline; or NULL. */
	const char *graphs, *functions, *excluded, *pruned;
	unsigned depth;
	uint64_t threshold;
	bool arguments;
	unsigned call_sites; /* enum call_site_source */
	struct noise_options noise;
};

static inline bool tracer_follows_functions(const struct tracer_options *options)
{
	return options->graphs || options->functions;
}

static inline bool tracer_is_wanted(const struct tracer_options *options)
{
	return tracer_follows_functions(options) || options->noise.tracer;
}

/* Adds a comma-separated list of globs to one of those lists. */
bool tracer_add_globs(const char **list, const char *text, struct arena *arena,
		      struct error *error);
bool tracer_check(const struct tracer_options *options, struct error *error);
/* Adds the SetTracer frame, if a tracer that follows functions is wanted. */
void tracer_add_request(struct buffer *frames, const struct tracer_options *options,
			bool system_wide);

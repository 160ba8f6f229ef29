#include "host/capture/request/noise_tracer.h"

#include <ctype.h>
#include <inttypes.h>

#include "host/base/quantity.h"
#include "host/base/strings.h"
#include "host/layouts/messages.h"

static const struct noise_tracer {
	const char *name;
	const char *period_file, *runtime_file; /* no runtime_file: it takes only a period */
	uint64_t period, shortest_period, longest_period;
	unsigned runtimes_in_period; /* by default */
} tracers[] = {
	[tw_SetTracer_Noise_TIMERLAT] = {"timerlat", "osnoise/timerlat_period_us", NULL,
					 MILLISECOND, 100 * MICROSECOND, SECOND, 1},
	[tw_SetTracer_Noise_OSNOISE] = {"osnoise", "osnoise/period_us", "osnoise/runtime_us",
					SECOND, MILLISECOND, 10 * SECOND, 1},
	[tw_SetTracer_Noise_HWLAT] = {"hwlat", "hwlat_detector/window", "hwlat_detector/width",
				      SECOND, MILLISECOND, 10 * SECOND, 2},
};

static bool parse_term(struct noise_options *options, char *value, struct error *error)
{
	const struct noise_tracer *tracer = &tracers[options->tracer];
	const char *term = trim_text(strsep(&value, "="));
	uint64_t *time = strcasecmp(term, "period") == 0 ? &options->period : NULL;

	if (tracer->runtime_file && strcasecmp(term, "runtime") == 0)
		time = &options->runtime;
	if (tracer->runtime_file && strcasecmp(term, "threshold") == 0)
		time = &options->threshold;
	if (!time || !value)
		return fail_usage(error, "%s takes period=TIME%s, not '%s'", tracer->name,
				  tracer->runtime_file ? ", runtime=TIME and threshold=TIME" : "",
				  term);
	/* The kernel's users would mean microseconds by a bare number. */
	if (!duration_has_unit(value) || !parse_duration(value, time) || *time < MICROSECOND)
		return fail_usage(error, "%s needs a time of at least 1us, with its unit", term);
	return true;
}

static bool settle_times(struct noise_options *options, struct error *error)
{
	const struct noise_tracer *tracer = &tracers[options->tracer];
	/* hwlat keeps interrupts off while it runs, and the kernel wants a pause after that. */
	bool pauses = tracer->runtimes_in_period > 1;

	options->period = options->period ?: tracer->period;
	options->runtime = options->runtime ?: options->period / tracer->runtimes_in_period;
	if (options->period < tracer->shortest_period || options->period > tracer->longest_period)
		return fail_usage(error, "%s's period is from %" PRIu64 "us to %" PRIu64 "s",
				  tracer->name, tracer->shortest_period / MICROSECOND,
				  tracer->longest_period / SECOND);
	return options->runtime / MICROSECOND + pauses <= options->period / MICROSECOND ||
	       fail_usage(error, "%s's runtime must be %s its period", tracer->name,
			  pauses ? "shorter than" : "at most");
}

bool noise_options_parse(struct noise_options *options, const char *text, struct error *error)
{
	AUTO_FREE char *copy = duplicate_text(text);
	char *rest = copy;
	const char *name = trim_text(strsep(&rest, ","));
	size_t index = tw_SetTracer_Noise_TIMERLAT;

	while (index < ARRAY_SIZE(tracers) && strcasecmp(name, tracers[index].name) != 0)
		index++;
	if (index == ARRAY_SIZE(tracers))
		return fail_usage(error, "'%s' is not timerlat, osnoise or hwlat", name);
	if (options->tracer && options->tracer != index)
		return fail_usage(error, "only one of these tracers can run at a time");
	*options = (struct noise_options){.tracer = (tw_SetTracer_Noise)index};
	while (rest) {
		if (!parse_term(options, strsep(&rest, ","), error))
			return false;
	}
	return settle_times(options, error);
}

static void add_time(struct buffer *lines, const char *file, uint64_t time)
{
	buffer_printf(lines, "%s %" PRIu64 "\n", file, time / MICROSECOND);
}

static void add_settings(struct buffer *lines, const struct noise_options *options,
			 const char *cpus)
{
	const struct noise_tracer *tracer = &tracers[options->tracer];

	/* At every step the kernel wants the runtime within the period. */
	if (tracer->runtime_file)
		add_time(lines, tracer->runtime_file, MICROSECOND);
	add_time(lines, tracer->period_file, options->period);
	if (tracer->runtime_file)
		add_time(lines, tracer->runtime_file, options->runtime);
	if (options->threshold)
		add_time(lines, "tracing_thresh", options->threshold);
	/* That one takes its CPUs from the instance, and has no limits that would stop it. */
	if (options->tracer == tw_SetTracer_Noise_HWLAT)
		return;
	add_time(lines, "osnoise/stop_tracing_us", 0);
	add_time(lines, "osnoise/stop_tracing_total_us", 0);
	add_time(lines, "osnoise/print_stack", 0);
	ADD_LITERAL(lines, "osnoise/cpus ");
	for (const char *list = cpus ?: "all"; *list; list++)
		buffer_fill(lines, *list, !isspace((unsigned char)*list));
	buffer_add_char(lines, '\n');
}

void noise_add_request(struct buffer *frames, const struct noise_options *options, const char *cpus)
{
	AUTO(buffer_free) struct buffer lines = {0};

	if (!options->tracer)
		return;
	add_settings(&lines, options, cpus);
	buffer_add_message_frame(frames, FRAME_CONTROL,
				 MESSAGE(set_tracer, .noise = options->tracer),
				 buffer_bytes(&lines));
}

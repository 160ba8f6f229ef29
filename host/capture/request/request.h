/* What the user's options come to for one target: its events, and the frames that ask for them. */
#pragma once

#include "common/frame.h"
#include "host/base/buffer.h"
#include "host/capture/options.h"
#include "host/capture/request/clusters.h"
#include "host/capture/request/probe_resolver.h"
#include "host/layouts/counter_names.h"

struct session;

enum {
	DEFAULT_FREQUENCY = 999,
	DEFAULT_RECONNECT_SECONDS = 60,
};

/* What the options come to for one target. All zero is new. */
struct request {
	struct event_list events; /* request N is item N - 1; the triggers come last */
	size_t first_trigger;
	struct stack_setting stack; /* the global one */
	bool samples_kernel, has_tracepoints;
	bool relays_input; /* this process's stdin is the remote command's */
	struct clusters clusters;
	VECTOR(struct counter_traits) traits; /* by request number, up to the last PMU event */
	struct arena arena;
	struct buffer frames;	     /* for the agent */
	struct buffer event_options; /* messages for the recording */
};

void request_free(struct request *request);

/* NULL for a number that is not a request's. */
const struct event_spec *request_event(const struct request *request, uint32_t number);
struct counter_traits request_traits(const struct request *request, uint32_t number);
bool request_has_fallback(const struct request *request, uint32_t number);
/* The first message of a recording. */
void request_add_recording(struct buffer *messages, const struct capture_options *options);

static inline unsigned request_reconnect_seconds(const struct target_options *options)
{
	if (options->no_reconnect)
		return 0;
	return options->reconnect_seconds ? options->reconnect_seconds : DEFAULT_RECONNECT_SECONDS;
}

static inline bool request_is_system_wide(const struct target_options *options, bool has_command)
{
	return options->system_wide || (!has_command && !options->pids.count);
}

static inline bool request_keeps_data(const struct target_options *options)
{
	return options->keep_time || options->keep_size;
}

/* Several targets start at different moments, so the host times the span that they share. */
static inline uint64_t request_duration(const struct capture_options *options)
{
	return options->targets.count > 1 ? 0 : options->duration;
}

/* So that it starts only when every target records, and the file is open. */
static inline bool request_holds_command(const struct capture_options *options)
{
	return options->command && options->targets.count > 1;
}

/* The options of the timerlat, osnoise and hwlat tracers, and the message that asks for one. */
#pragma once

#include "common/wire.pb.h"
#include "host/base/buffer.h"

/* All zero is off. Times are nanoseconds, and 0 where none was given. */
struct noise_options {
	tw_SetTracer_Noise tracer;
	uint64_t period, runtime, threshold;
};

/* Reads NAME[,TERM=TIME...]. */
bool noise_options_parse(struct noise_options *options, const char *text, struct error *error);
/* Adds the SetTracer frame, if a tracer is wanted. `cpus` is a list, or NULL for all. */
void noise_add_request(struct buffer *frames, const struct noise_options *options,
		       const char *cpus);

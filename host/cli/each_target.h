/* The run of a command that asks its targets questions and records nothing. */
#pragma once

#include "host/base/output.h"
#include "host/cli/options/record_options.h"

/* For a command that only asks: reaches the targets, and prints what `show` makes of each. */
int each_target_show(const struct capture_options *options,
		     bool (*show)(struct session *, void *settings, struct output *,
				  struct error *),
		     void *settings, struct error *error);

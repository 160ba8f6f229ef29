/* The run of a command that records to a file. */
#pragma once

#include "host/capture/options.h"
#include "host/images/images.h"

/* Records to options->path, with a status line and a summary. Returns the exit status. */
int record_run(const struct capture_options *options, struct image_options *images, bool strict,
	       struct error *error);

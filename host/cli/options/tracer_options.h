/* The options of the kernel's function tracers. */
#pragma once

#include "host/cli/options/record_options.h"

/* --graph, --function and what goes with them. The settings are struct record_options. */
extern const struct option_row tracer_option_rows[];

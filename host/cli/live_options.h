#pragma once

#include "host/cli/view_options.h"

/* -o and --strict, for a command that prints as it records; settings: struct view_options. */
extern const struct option_row live_output_option_rows[];

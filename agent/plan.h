#pragma once

/* A recording with no host, from a request that was written to a file. */

#include "common/error.h"

/* Records into a file, with no host, as a request that `record --plan` wrote says. */
bool plan_run(const char *plan_path, const char *output_path, struct error *error);

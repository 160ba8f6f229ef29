/* The options and the run that `profile` and `heap` share. */
#pragma once

#include "host/cli/view_run.h"
#include "host/views/profile/profile.h"

/* --by, --sort, --invert, --callers, --callees, --diff, --min-percent; struct profile_options. */
extern const struct option_row profile_shape_rows[];

/* Runs `old_view` on the recording that --diff names, if any, and then `view`. Both get `profile`.
 */
int profile_run(struct view_options *options, const struct operands *files, struct profile *profile,
		view_function *old_view, view_function *view, struct error *error);

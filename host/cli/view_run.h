/* Runs a view or an export on the inputs that a reading command names. */
#pragma once

#include "host/cli/options/view_options.h"

typedef bool view_function(struct analysis *analysis, void *settings, struct error *error);

/*
 * Opens the inputs (with `files`, which may be NULL) and the output, runs the view, sums up losses
 * and incomplete stacks on stderr, and returns the exit status.
 */
int view_run(struct view_options *options, const struct operands *files, view_function *view,
	     void *settings, struct error *error);
/* Protects this input from every output, and refuses at once an -o that is the same file. */
bool view_check_output(const struct view_options *options, const char *input, struct error *error);

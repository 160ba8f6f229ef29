/* What the commands with --diff, --baseline or --fail-if share. */
#pragma once

#include "host/cli/view_run.h"
#include "host/views/compare/gate.h"

#define FAIL_IF_HELP "exit with 4 if it has grown more, as in 'total > +10%'"

/* Runs a view that prints nothing on the earlier recording, with the later one's selectors. */
int compare_read_old(const struct view_options *options, const char *path, view_function *view,
		     void *settings, struct error *error);
/* Reports the verdicts, unless the run has failed, and returns the status to exit with. */
int compare_conclude(const struct gate *gate, const char *things, int status, struct error *error);

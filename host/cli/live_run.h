/* The run of a command that shows a view while it records. */
#pragma once

#include "host/cli/options/record_options.h"
#include "host/cli/view_run.h"

/*
 * Starts recording as the finished options say, runs the view on the live stream as view_run
 * does, and returns the exit status. *running is set for the view, which may stop it or look at
 * its links.
 */
int live_run(struct record_options *record, struct view_options *options, view_function *view,
	     void *settings, struct capture **running, struct error *error);
/*
 * For a command that reads files or records: whether its words hold "--", -a, -d or a -t with an
 * address. They decide before parsing, since -t, -e, -p and -C mean something else to each form.
 */
bool live_run_is_wanted(int argc, char **argv);

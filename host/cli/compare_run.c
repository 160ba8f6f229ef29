#include "host/cli/compare_run.h"

#include "host/cli/command.h"

int compare_read_old(const struct view_options *options, const char *path, view_function *view,
		     void *settings, struct error *error)
{
	struct view_options old = *options;

	if (!view_check_output(options, path, error))
		return exit_status_of(error);
	old.inputs.items = &path;
	old.inputs.count = 1;
	old.output = NULL;
	return view_run(&old, NULL, view, settings, error);
}

int compare_conclude(const struct gate *gate, const char *things, int status, struct error *error)
{
	if (status && status != EXIT_STRICT)
		return status;
	if (!gate_report(gate, things, error))
		return exit_status_of(error);
	return gate->fired ? EXIT_GATE : status;
}

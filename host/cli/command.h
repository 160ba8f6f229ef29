/* What each file in commands/ defines, and the exit statuses. */
#pragma once

#include "common/error.h"

enum {
	EXIT_USAGE = 2,
	EXIT_STRICT = 3,
	EXIT_GATE = 4
};

struct command {
	const char *name, *summary;
	/* argv[0] is the command's name. Returns the exit status; main prints any error. */
	int (*run)(int argc, char **argv, struct error *error);
};

static inline int exit_status_of(const struct error *error)
{
	return error->usage ? EXIT_USAGE : 1;
}

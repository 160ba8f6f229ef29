/* Starts and reaps the process whose pipes lead to an agent. */
#pragma once

#include <sys/types.h>

#include "common/error.h"

/* A process whose stdin and stdout lead to an agent. */
struct child {
	pid_t pid;
	int to_fd, from_fd;
};

/* The descriptors under which a local agent finds the traced command's stdin and stdout. */
enum {
	COMMAND_STDIN_FD = 3,
	COMMAND_STDOUT_FD = 4
};

/*
 * The child ignores Ctrl-C, so that the link outlasts it. Unless command_stdout is -1, it also
 * inherits this process's stdin and that descriptor.
 */
bool child_start(struct child *child, char *const *argv, int command_stdout, struct error *error);
/* Once its pipes are closed, gives it time to tidy up. Returns its status as a shell would. */
int child_reap(struct child *child);

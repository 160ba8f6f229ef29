#pragma once

#include "host/capture/link/child.h"
#include "host/capture/options.h"

/* Logs in to [USER@]HOST[:PORT], copies the agent and starts it, all over one connection. */
bool ssh_launch(struct child *child, const char *destination, const struct target_options *options,
		struct error *error);

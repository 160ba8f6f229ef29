/* Copies the agent to a target that has a shell, and starts it there, through launch.sh. */
#pragma once

#include "host/base/buffer.h"
#include "host/capture/link/transport.h"

/* Begins each line that the script prints for the host. */
#define LAUNCH_PROMPT "tracewire: "

/* Without its comments. */
void launch_add_script(struct buffer *text);
/* One command line that runs the script, and means the same to every login shell. */
void launch_add_command(struct buffer *command, const struct target_options *options);
/* Reads the agent that the script's prompt asks for. */
bool launch_read_agent(const char *prompt, const struct target_options *options,
		       struct buffer *agent, struct error *error);
/*
 * For a kind whose state is a struct child. `client` gives the command to the target's shell, and
 * `check` is the command with which the user can see why that failed.
 */
bool launch_through(struct transport *transport, char *const *client, const char *check,
		    struct link *link, struct error *error);

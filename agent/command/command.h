#pragma once

/* The traced command. It is forked first and held, so that events can be attached before it runs.
 */

#include "agent/command/streams.h"
#include "agent/request.h"
#include "config.h"

struct command {
	int pid; /* 0: there is none */
	int gate;
	bool own_group, ended, ended_by_itself;
	uint32_t exit_status;
	uint64_t user_time, system_time;
	struct streams streams;
};

/* Lets the compiler drop what was not configured. */
#define HAS_COMMAND(command) (CONFIG_COMMANDS && (command)->pid)

struct command_settings {
	const char *marker_path; /* unless NULL, becomes $TRACEWIRE_MARKER */
	const struct heap *heap; /* unless NULL, its library is preloaded */
	bool may_outlive_agent;
};

/* Fails, before anything else is done, if the program cannot be found. */
bool command_check(const struct request_item *item, tw_Failure *failure);
bool command_fork(struct command *command, const struct request_item *item,
		  const struct command_settings *settings, tw_Failure *failure);
void command_release(struct command *command);
/* Notices whether it has ended. */
void command_reap(struct command *command);
/* Sends it the signal that the host named, or SIGTERM, if it still runs. */
void command_ask_to_end(struct command *command);
/* Relays its streams until it ends. Only the host's order kills it. */
void command_await(struct command *command);
/* After a trigger: gives it a moment, as it may be crashing, and else leaves it running. */
void command_let_run(struct command *command);
/* Collects the commands that earlier sessions left running. */
void command_reap_strays(void);

#pragma once

#include <poll.h>

#include "agent/request.h"

enum {
	COMMAND_WATCHED = 2
};

/* The traced command. It is forked first and held, so that events can be attached before it runs.
 */
struct command {
	int pid; /* 0: there is none */
	int gate;
	bool own_group, ended, ended_by_itself;
	uint32_t exit_status;
	uint64_t user_time, system_time;
	struct output_pipe {
		int fd;
		uint8_t *spool;
		size_t size;
	} outputs[COMMAND_WATCHED];
	uint64_t dropped;
};

/* Fails, before anything else is done, if the program cannot be found. */
bool command_check(const struct request_item *item, tw_Failure *failure);
/* marker_path, unless NULL, becomes $TRACEWIRE_MARKER. */
bool command_fork(struct command *command, const struct request_item *item, const char *marker_path,
		  tw_Failure *failure);
void command_release(struct command *command);
void command_watch(const struct command *command, struct pollfd *watched);
/* Reaps it if it has ended. With `stalled`, takes its output even if that must be dropped. */
void command_attend(struct command *command, bool stalled);
void command_send_output(struct command *command);
/* Ends it if it still runs, and sends the last of its output. */
void command_finish(struct command *command, int signal);

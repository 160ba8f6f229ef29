/* This process's stdin, stdout and stderr, as those of a command that runs on another machine. */
#pragma once

#include "common/frame.h"
#include "host/base/buffer.h"

/* All zero relays no input. */
struct command_streams {
	bool takes_input, input_ended;
	struct buffer input;   /* read, and not yet taken by the command */
	uint64_t input_offset; /* of `input` in the whole */
	size_t input_sent;
	uint32_t closed_outputs; /* as in Input */
	bool needs_sending;	 /* the agent has yet to hear of some change */
	int failure;		 /* errno of the first write that lost output */
};

/* The descriptor to wait for before command_streams_read, or -1. */
int command_streams_input_fd(const struct command_streams *streams);
void command_streams_read(struct command_streams *streams);
/* Gives the message that the agent is due, if any. Its data lasts until the next call. */
bool command_streams_next(struct command_streams *streams, tw_Input *about, struct bytes *data);
void command_streams_taken(struct command_streams *streams, uint64_t offset);
/* After a reconnection, when what was on its way may be lost. */
void command_streams_rewind(struct command_streams *streams);
/* Writes what the command wrote to its descriptor `command_fd`. */
void command_streams_show(struct command_streams *streams, unsigned command_fd, int own_fd,
			  struct bytes data);

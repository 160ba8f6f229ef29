#pragma once

/* Carries the traced command's stdin, stdout and stderr over the link. */

#include <poll.h>
#include <stdbool.h>
#include <stdint.h>

enum {
	STREAM_COUNT = 3
};

struct streams {
	int fds[STREAM_COUNT]; /* the agent's ends of the pipes, by the command's descriptor */
	uint64_t input_told;   /* how much of its stdin the host knows to be taken */
};

#define STREAMS_CLOSED ((struct streams){.fds = {-1, -1, -1}})

/* Fills in the command's ends. Without `takes_input` its stdin is /dev/null. */
bool streams_open(struct streams *streams, bool takes_input, int command_ends[STREAM_COUNT]);
void streams_watch(const struct streams *streams, struct pollfd watched[STREAM_COUNT]);
/* Moves what can be moved without waiting. Output is never dropped: a slow link holds it up. */
void streams_relay(struct streams *streams);
/* Sends all the output that has been written so far. */
void streams_flush(struct streams *streams);
/* Whoever still holds the command's ends, such as a daemon, can go on writing to them. */
void streams_close(struct streams *streams);

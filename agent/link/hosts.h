/* The connected hosts: their handshakes, questions and requests, and who owns the session. */
#pragma once

#include <poll.h>

#include "agent/request.h"
#include "common/link.h"

enum {
	HOSTS_MAX = 8,
	HOSTS_WATCHED = 2 * HOSTS_MAX + 1
};

/* The part of the command's stdin that has arrived, and that it has yet to take. */
struct command_input {
	uint8_t *data;
	size_t size;
	uint64_t offset; /* of `data` in the whole */
	bool ended;
};

/* What the session's owner has asked for since its request. */
struct orders {
	bool stop, fire, release_command;
	int stop_signal;
	struct command_input input;
	uint32_t closed_outputs; /* as in Input */
	bool describe_threads;
};

/* Where links keep coming from, such as a listening socket. */
struct link_source {
	/* Readable when `next` has a link. With -1, `next` is asked after every wait. */
	int fd;
	/* False if there is no new link. `connected` says whether any host is connected. */
	bool (*next)(bool connected, struct link *link);
};

/* Serves every host that comes from the source. */
void hosts_accept_from(struct link_source source);
/* Serves one host over these descriptors, and no other. Without read_fd it is a file to fill. */
void hosts_use_pipes(int read_fd, int write_fd);
/* Gives an answer's data, which lasts until the next. */
typedef struct bytes answer_function(const tw_Query *query, struct bytes data, tw_Answer *about);
/* Call before serving any host. */
void hosts_answer_with(answer_function *answer);
/* False once the host on the pipes has gone. */
bool hosts_remain(void);
bool hosts_connected(void);

/*
 * Waits at most `timeout` for the hosts or for the caller's descriptors, and serves the hosts. The
 * first HOSTS_WATCHED entries are for this function's use.
 */
void hosts_wait(struct pollfd *watched, size_t count, uint64_t timeout);
void hosts_idle(uint64_t timeout);
/* Writes what the link takes without waiting. */
void hosts_write(void);

/* Hands over a complete request, whose sender now owns the session. */
bool hosts_take_request(struct request *request);
/* The session can be resumed under this id. */
void hosts_begin_session(uint64_t id, uint64_t reconnect_time);
struct orders *hosts_orders(void);
/* Nothing more will reach the owner. */
bool hosts_abandoned(void);
/* Waits until the owner has the whole backlog, or until `deadline`. */
void hosts_deliver(uint64_t deadline);
/* Waits until the owner has the whole backlog, then sends the failure, if any. */
bool hosts_end_session(const tw_Failure *failure);

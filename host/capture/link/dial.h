/* Connects a socket to an agent, or waits for one to call, in the background. */
#pragma once

#include "common/link.h"
#include "common/socket.h"

/* Where a socket link comes from. */
struct endpoint {
	struct address address;
	char unix_path[108]; /* if set, a hypervisor's socket that leads to address.port */
	int listener;	     /* if not -1, wait here for an agent */
	struct key key;
};

/* Makes one authenticated link on a thread of its own, so that other targets are not held up. */
struct dial;

struct dial *dial_start(const struct endpoint *endpoint, int timeout_ms, struct error *error);
/* Becomes readable when the attempt has ended. */
int dial_fd(const struct dial *dial);
/* Each frees the dial. */
bool dial_finish(struct dial *dial, struct link *link, struct error *error);
void dial_cancel(struct dial *dial);

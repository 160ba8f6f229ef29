#pragma once

#include "host/capture/link/child.h"
#include "host/capture/link/dial.h"
#include "host/capture/link/keys.h"
#include "host/capture/options.h"

enum transport_kind {
	TRANSPORT_LOCAL,
	TRANSPORT_SSH,
	TRANSPORT_EXEC,
	TRANSPORT_SOCKET,
};

/* The way to one target's agent. */
struct transport {
	enum transport_kind kind;
	const struct target_options *options;
	const char *rest; /* of the address, after its scheme */
	struct endpoint endpoint;
	struct child child;
};

/* Reads the address and, for a socket, finds the key and starts listening. */
bool transport_init(struct transport *transport, const struct target_options *options,
		    struct error *error);
/* For any but a socket. A local agent gives its command `command_stdout`, unless that is -1. */
bool transport_spawn(struct transport *transport, int command_stdout, struct link *link,
		     struct error *error);
/* Adds what to do about a socket that could not be connected. */
void transport_advise(const struct transport *transport, struct error *error);
/* Call once the link is closed. */
void transport_close(struct transport *transport);

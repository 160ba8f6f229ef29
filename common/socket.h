/* Addresses for TCP and vsock, and the sockets that listen on them or connect to them. */
#pragma once

#include <stdint.h>

#include "common/error.h"

struct address {
	bool vsock;
	char host[256]; /* a name, an IP address or a CID; empty means any */
	uint32_t port;
};

/* Reads [HOST][:PORT], with an IPv6 address in brackets. The port defaults to DEFAULT_PORT. */
bool address_parse(struct address *address, bool vsock, const char *text, struct error *error);

/* Each returns a non-blocking socket, or -1 with error->code set. */
int socket_listen(const struct address *address, struct error *error);
int socket_accept(int listener, struct error *error);
int socket_connect(const struct address *address, int timeout_ms, struct error *error);

#pragma once

#include <sys/types.h>

#include "common/error.h"
#include "common/key.h"

/* A byte stream that never blocks: a pair of pipes, or TLS over a socket. Ignore SIGPIPE. */
struct link {
	int read_fd, write_fd;
	struct tls *tls;
};

#define LINK_CLOSED ((struct link){.read_fd = -1, .write_fd = -1})

/* These take the descriptors over, also when they fail. The agent is always the TLS server. */
void link_over_pipes(struct link *link, int read_fd, int write_fd);
bool link_over_socket(struct link *link, int fd, const struct key *key, bool server,
		      struct error *error);

enum handshake {
	HANDSHAKE_DONE,
	HANDSHAKE_WANTS_READ,
	HANDSHAKE_WANTS_WRITE,
	HANDSHAKE_FAILED
};

/* Call until it is done. A wrong key fails with error->code EKEYREJECTED. */
enum handshake link_handshake(struct link *link, struct error *error);

/*
 * Each returns a count, 0 if it would block, or -1 when the link has ended. Read until 0 before
 * polling, since TLS holds bytes back. After a write gives 0, offer at least the same bytes again.
 */
ssize_t link_read(struct link *link, void *buffer, size_t size);
ssize_t link_write(struct link *link, const void *data, size_t size);
void link_close(struct link *link);

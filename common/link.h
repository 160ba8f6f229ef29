/* A byte stream between host and agent that never blocks. Its users must ignore SIGPIPE. */
#pragma once

#include <sys/types.h>

#include "common/error.h"
#include "common/key.h"

/* What the layers above must know of a link. Whoever makes the link sets them. */
struct link_traits {
	/* It can be made again, so the agent keeps each frame until the host acknowledges it. */
	bool can_resume;
	/* Bytes may change on the way, so a bad checksum does not mean a broken peer. */
	bool can_damage;
};

struct link {
	int read_fd, write_fd;
	struct tls *tls; /* NULL: the bytes go as they are */
	struct link_traits traits;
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

static inline bool link_has_handshake(const struct link *link)
{
	return link->tls;
}

/* Call until it is done. A wrong key fails with error->code EKEYREJECTED. */
enum handshake link_handshake(struct link *link, struct error *error);

/*
 * Each returns a count, 0 if it would block, or -1 when the link has ended. Read until 0 before
 * polling, since TLS holds bytes back. After a write gives 0, offer at least the same bytes again.
 */
ssize_t link_read(struct link *link, void *buffer, size_t size);
ssize_t link_write(struct link *link, const void *data, size_t size);
void link_close(struct link *link);

#include "common/link.h"

#include <fcntl.h>

#include "common/tls.h"
#include "common/util.h"
#include "config.h"

static void stop_blocking(int fd)
{
	(void)fcntl(fd, F_SETFL, fcntl(fd, F_GETFL) | O_NONBLOCK);
}

void link_over_pipes(struct link *link, int read_fd, int write_fd)
{
	/* The pipes may lead through a terminal or any other program. */
	*link = (struct link){.read_fd = read_fd, .write_fd = write_fd, .traits.can_damage = true};
	stop_blocking(read_fd);
	stop_blocking(write_fd);
}

bool link_over_socket(struct link *link, int fd, const struct key *key, bool server,
		      struct error *error)
{
	link_over_pipes(link, fd, fd);
	link->traits = (struct link_traits){.can_resume = true};
	link->tls = CONFIG_TLS ? tls_new(fd, key, server, error) : NULL;
	if (!link->tls)
		link_close(link);
	return link->tls;
}

enum handshake link_handshake(struct link *link, struct error *error)
{
	return CONFIG_TLS && link->tls ? tls_handshake(link->tls, error) : HANDSHAKE_DONE;
}

static ssize_t pipe_result(ssize_t count)
{
	if (count < 0 && (errno == EAGAIN || errno == EINTR))
		return 0;
	return count > 0 ? count : -1;
}

ssize_t link_read(struct link *link, void *buffer, size_t size)
{
	if (CONFIG_TLS && link->tls)
		return tls_read(link->tls, buffer, size);
	return pipe_result(read(link->read_fd, buffer, size));
}

ssize_t link_write(struct link *link, const void *data, size_t size)
{
	if (CONFIG_TLS && link->tls)
		return tls_write(link->tls, data, size);
	return pipe_result(write(link->write_fd, data, size));
}

void link_close(struct link *link)
{
	if (CONFIG_TLS && link->tls)
		tls_free(link->tls);
	if (link->write_fd != link->read_fd)
		close_at(&link->write_fd);
	close_at(&link->read_fd);
	*link = LINK_CLOSED;
}

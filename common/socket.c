#include "common/socket.h"

#include <sys/socket.h>

#include <ctype.h>
#include <linux/vm_sockets.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>

#include "common/frame.h"
#include "common/util.h"
#include "config.h"

enum {
	LISTEN_QUEUE = 64,
	SILENT_PEER_MS = 15000,
	LISTEN = -1,
	VSOCK_CONNECT_TIMEOUT = 6, /* the form that takes two longs, whatever time_t is */
};

static bool parse_number(const char *text, uint32_t limit, uint32_t *number)
{
	char *end;
	unsigned long long value = strtoull(text, &end, 10);

	*number = (uint32_t)value;
	return isdigit((unsigned char)text[0]) && !*end && value <= limit;
}

bool address_parse(struct address *address, bool vsock, const char *text, struct error *error)
{
	bool bracketed = text[0] == '[';
	const char *host = text + bracketed;
	size_t length = strcspn(host, bracketed ? "]" : ":");
	const char *rest = host + length + (bracketed && host[length]);
	uint32_t cid;

	*address = (struct address){.vsock = vsock, .port = DEFAULT_PORT};
	if (length >= sizeof(address->host) || (bracketed && !host[length]) ||
	    (*rest && (*rest != ':' || strchr(rest + 1, ':'))))
		return fail_usage(error,
				  "bad address '%s': write HOST:PORT, or [ADDRESS]:PORT for IPv6",
				  text);
	memcpy(address->host, host, length);
	if (*rest && !parse_number(rest + 1, vsock ? UINT32_MAX : UINT16_MAX, &address->port))
		return fail_usage(error, "bad port in '%s': write a number, such as %d", text,
				  DEFAULT_PORT);
	if (vsock && length && !parse_number(address->host, UINT32_MAX, &cid))
		return fail_usage(error, "bad CID in '%s': write a number, such as 3", text);
	return true;
}

/* An option that does not apply to the socket's family is refused harmlessly. */
static void set_option(int fd, int level, int name, int value)
{
	(void)setsockopt(fd, level, name, &value, sizeof(value));
}

static void tune_connection(int fd)
{
	set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
	set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
	set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, 5);
	set_option(fd, IPPROTO_TCP, TCP_KEEPINTVL, 5);
	set_option(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, SILENT_PEER_MS);
}

static bool connect_within(int fd, const struct sockaddr *peer, socklen_t size, int timeout_ms)
{
	struct pollfd wait = {.fd = fd, .events = POLLOUT};
	int failure = ETIMEDOUT;
	socklen_t failure_size = sizeof(failure);

	/* vsock has a limit of its own, 2 s, which a guest that is starved of CPU time exceeds. */
	long vsock_limit[2] = {timeout_ms / 1000 + 1, 0};

	if (peer->sa_family == AF_VSOCK)
		(void)setsockopt(fd, AF_VSOCK, VSOCK_CONNECT_TIMEOUT, vsock_limit,
				 sizeof(vsock_limit));
	tune_connection(fd);
	if (connect(fd, peer, size) == 0)
		return true;
	int ready = errno == EINPROGRESS ? poll(&wait, 1, timeout_ms) : -1;

	if (ready < 0 || (ready && getsockopt(fd, SOL_SOCKET, SO_ERROR, &failure, &failure_size)))
		return false;
	errno = failure;
	return !failure;
}

static bool listen_on(int fd, const struct sockaddr *place, socklen_t size)
{
	set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1);
	set_option(fd, IPPROTO_IPV6, IPV6_V6ONLY, 0);
	return bind(fd, place, size) == 0 && listen(fd, LISTEN_QUEUE) == 0;
}

static int open_socket(const struct sockaddr *place, socklen_t size, int timeout_ms)
{
	AUTO_CLOSE int fd = socket(place->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (fd >= 0 && (timeout_ms == LISTEN ? listen_on(fd, place, size)
					     : connect_within(fd, place, size, timeout_ms)))
		return take_fd(&fd);
	return -1;
}

static int open_vsock(const struct address *address, int timeout_ms)
{
	struct sockaddr_vm place = {.svm_family = AF_VSOCK, .svm_port = address->port};

	if (!parse_number(address->host, UINT32_MAX, &place.svm_cid))
		place.svm_cid = timeout_ms == LISTEN ? VMADDR_CID_ANY : VMADDR_CID_HOST;
	return open_socket((struct sockaddr *)&place, sizeof(place), timeout_ms);
}

/* Sets *unresolved if the name is at fault. */
static int open_tcp(const char *host, uint32_t port, int timeout_ms, int *unresolved)
{
	struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV}, *places;
	char service[16];
	int fd = -1;

	(void)snprintf(service, sizeof(service), "%u", port);
	*unresolved = getaddrinfo(host, service, &hints, &places);
	if (*unresolved)
		return -1;
	for (struct addrinfo *place = places; place && fd < 0; place = place->ai_next)
		fd = open_socket(place->ai_addr, place->ai_addrlen, timeout_ms);
	int saved = errno;

	freeaddrinfo(places);
	errno = saved;
	return fd;
}

static int open_address(const struct address *address, int timeout_ms, struct error *error)
{
	bool listening = timeout_ms == LISTEN;
	const char *host = address->host[0] ? address->host : listening ? "::" : "localhost";
	int fd = -1, unresolved = 0;

	errno = EAFNOSUPPORT;
	if (address->vsock && CONFIG_LINK_VSOCK)
		fd = open_vsock(address, timeout_ms);
	if (!address->vsock && CONFIG_LINK_TCP) {
		fd = open_tcp(host, address->port, timeout_ms, &unresolved);
		/* A kernel without IPv6. */
		if (fd < 0 && listening && !address->host[0] && errno == EAFNOSUPPORT)
			fd = open_tcp("0.0.0.0", address->port, timeout_ms, &unresolved);
	}
	if (unresolved) {
		fail(error, "cannot resolve %s: %s", host, gai_strerror(unresolved));
		error->code = ENXIO;
	} else if (fd < 0) {
		fail_errno(error, "cannot %s %s%s%sport %u", listening ? "listen on" : "connect to",
			   address->vsock ? "vsock " : "", address->host,
			   address->host[0] ? " " : "", address->port);
	}
	return fd;
}

int socket_listen(const struct address *address, struct error *error)
{
	return open_address(address, LISTEN, error);
}

int socket_connect(const struct address *address, int timeout_ms, struct error *error)
{
	return open_address(address, MAX(timeout_ms, 0), error);
}

int socket_accept(int listener, struct error *error)
{
	int fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

	if (fd < 0)
		fail_errno(error, "cannot accept a connection");
	else
		tune_connection(fd);
	return fd;
}

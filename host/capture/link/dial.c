#include "host/capture/link/dial.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "host/base/memory.h"
#include "host/base/text.h"

enum {
	/* The oldest gives way to a new one, so that stalled peers cannot keep the agent out. */
	MAX_HANDSHAKES = 16,
	MAX_REJECTIONS_SHOWN = 1
};

struct dial {
	atomic_int owners;
	/* A socket pair. Each side closes its end when it is done, which wakes the other. */
	int caller_fd, thread_fd;
	struct endpoint endpoint;
	int timeout_ms;
	atomic_bool connected;
	struct link link;
	struct error error;
};

static void release(struct dial *dial)
{
	if (atomic_fetch_sub(&dial->owners, 1) > 1)
		return;
	link_close(&dial->link);
	free(dial);
}

static bool await(struct dial *dial, int fd, short events)
{
	struct pollfd fds[] = {{.fd = fd, .events = events},
			       {.fd = dial->thread_fd, .events = POLLIN}};

	if (TEMP_FAILURE_RETRY(poll(fds, ARRAY_SIZE(fds), dial->timeout_ms)) > 0 && !fds[1].revents)
		return true;
	errno = ETIMEDOUT;
	return fail_errno(&dial->error, "no answer in %d s", dial->timeout_ms / 1000);
}

/* The handshake of Firecracker and Cloud Hypervisor: "CONNECT port\n", then "OK port\n". */
static bool ask_for_port(struct dial *dial, int fd)
{
	char reply[32];
	size_t length = 0;

	if (dprintf(fd, "CONNECT %u\n", dial->endpoint.address.port) < 0)
		return fail_errno(&dial->error, "cannot write to %s", dial->endpoint.unix_path);
	while (length < sizeof(reply) - 1 && (!length || reply[length - 1] != '\n')) {
		if (!await(dial, fd, POLLIN))
			return false;
		if (read(fd, &reply[length], 1) != 1)
			break;
		length++;
	}
	reply[length] = '\0';
	if (starts_with(reply, "OK ") && reply[length - 1] == '\n')
		return true;
	errno = ECONNREFUSED;
	return fail_errno(&dial->error, "the guest does not listen on vsock port %u",
			  dial->endpoint.address.port);
}

static int connect_through_hypervisor(struct dial *dial)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	COPY_TEXT(address.sun_path, dial->endpoint.unix_path);
	if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof(address)) != 0) {
		fail_errno(&dial->error, "cannot connect to %s", address.sun_path);
		return -1;
	}
	return ask_for_port(dial, fd) ? take_fd(&fd) : -1;
}

static short awaited_events(enum handshake progress)
{
	return progress == HANDSHAKE_WANTS_WRITE ? POLLOUT : POLLIN;
}

static bool call_agent(struct dial *dial)
{
	const struct endpoint *endpoint = &dial->endpoint;
	int fd = endpoint->unix_path[0]
			 ? connect_through_hypervisor(dial)
			 : socket_connect(&endpoint->address, dial->timeout_ms, &dial->error);

	if (fd < 0 || !link_over_socket(&dial->link, fd, &endpoint->key, false, &dial->error))
		return false;
	for (;;) {
		enum handshake progress = link_handshake(&dial->link, &dial->error);

		if (progress == HANDSHAKE_DONE || progress == HANDSHAKE_FAILED)
			return progress == HANDSHAKE_DONE;
		if (!await(dial, fd, awaited_events(progress)))
			return false;
	}
}

struct callers {
	struct link links[MAX_HANDSHAKES];
	struct pollfd fds[MAX_HANDSHAKES + 2]; /* then the listener and the dial's own */
	unsigned accepted, rejected;
};

static bool advance_caller(struct dial *dial, struct callers *callers, unsigned slot)
{
	struct link *link = &callers->links[slot];
	enum handshake progress = link_handshake(link, &dial->error);

	if (progress == HANDSHAKE_DONE) {
		dial->link = *link;
		*link = LINK_CLOSED;
	} else if (progress == HANDSHAKE_FAILED) {
		if (dial->error.code == EKEYREJECTED && callers->rejected++ < MAX_REJECTIONS_SHOWN)
			warn_user("an agent called with another key; still waiting");
		link_close(link);
	}
	callers->fds[slot] =
		(struct pollfd){.fd = link->read_fd, .events = awaited_events(progress)};
	return progress == HANDSHAKE_DONE;
}

static bool accept_caller(struct dial *dial, struct callers *callers)
{
	int fd = socket_accept(dial->endpoint.listener, &dial->error);

	if (fd < 0)
		return false;
	unsigned slot = callers->accepted++ % MAX_HANDSHAKES;

	link_close(&callers->links[slot]);
	callers->fds[slot].fd = -1;
	return link_over_socket(&callers->links[slot], fd, &dial->endpoint.key, false,
				&dial->error) &&
	       advance_caller(dial, callers, slot);
}

static bool await_agent(struct dial *dial)
{
	struct callers callers = {0};
	struct pollfd *listener = &callers.fds[MAX_HANDSHAKES], *cancelled = listener + 1;
	bool connected = false;

	for (unsigned slot = 0; slot < MAX_HANDSHAKES; slot++) {
		callers.links[slot] = LINK_CLOSED;
		callers.fds[slot].fd = -1;
	}
	*listener = (struct pollfd){.fd = dial->endpoint.listener, .events = POLLIN};
	*cancelled = (struct pollfd){.fd = dial->thread_fd, .events = POLLIN};
	while (!connected && !cancelled->revents &&
	       TEMP_FAILURE_RETRY(poll(callers.fds, ARRAY_SIZE(callers.fds), -1)) > 0) {
		for (unsigned slot = 0; slot < MAX_HANDSHAKES && !connected; slot++)
			connected =
				callers.fds[slot].revents && advance_caller(dial, &callers, slot);
		if (!connected && listener->revents)
			connected = accept_caller(dial, &callers);
	}
	for (unsigned slot = 0; slot < MAX_HANDSHAKES; slot++)
		link_close(&callers.links[slot]);
	return connected || fail_errno(&dial->error, "cannot wait for an agent");
}

static void *run_dial(void *argument)
{
	struct dial *dial = argument;

	dial->connected = dial->endpoint.listener >= 0 ? await_agent(dial) : call_agent(dial);
	close_at(&dial->endpoint.listener);
	close_at(&dial->thread_fd);
	release(dial);
	return NULL;
}

struct dial *dial_start(const struct endpoint *endpoint, int timeout_ms, struct error *error)
{
	int pair[2];
	pthread_t thread;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) != 0) {
		fail_errno(error, "cannot make a socket");
		return NULL;
	}
	struct dial *dial = NEW(struct dial);

	*dial = (struct dial){.owners = 2,
			      .caller_fd = pair[0],
			      .thread_fd = pair[1],
			      .endpoint = *endpoint,
			      .timeout_ms = timeout_ms,
			      .link = LINK_CLOSED};
	/* A copy of its own, since a cancelled thread may outlast its caller. */
	if (endpoint->listener >= 0)
		dial->endpoint.listener = fcntl(endpoint->listener, F_DUPFD_CLOEXEC, 0);
	errno = pthread_create(&thread, NULL, run_dial, dial);
	if (errno == 0) {
		pthread_detach(thread);
		return dial;
	}
	fail_errno(error, "cannot start a thread");
	close_at(&dial->endpoint.listener);
	close(pair[0]);
	close(pair[1]);
	free(dial);
	return NULL;
}

int dial_fd(const struct dial *dial)
{
	return dial->caller_fd;
}

bool dial_finish(struct dial *dial, struct link *link, struct error *error)
{
	bool connected = dial->connected;

	if (connected) {
		*link = dial->link;
		dial->link = LINK_CLOSED;
	} else {
		*error = dial->error;
	}
	dial_cancel(dial);
	return connected;
}

void dial_cancel(struct dial *dial)
{
	close(dial->caller_fd);
	release(dial);
}

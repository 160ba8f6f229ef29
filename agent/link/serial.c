#include "agent/link/serial.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>

#include "agent/link/hosts.h"
#include "agent/system/files.h"
#include "agent/system/signals.h"
#include "common/serial_line.h"
#include "common/serial_port.h"
#include "common/socket.h"

enum {
	/* Small, so that data waits in the backlog, where answers can overtake it. */
	SOCKET_BUFFER = 4 << 10
};

/* A host shows every second that it lives. */
#define HOST_IS_GONE_AFTER (10 * SECOND)
/* The host's last packets must not reach the shell. */
#define LINGER (400 * MILLISECOND)

static struct {
	int relay;
	const struct key *key; /* NULL on a console */
	int agent_fd;	       /* the console's only stream, or with a key a listener */
	int relay_fd;	       /* the other end of that stream */
	struct sockaddr_un address;
	socklen_t address_size;
} serial;

static int call_agent(void)
{
	if (!serial.key)
		return take_fd(&serial.relay_fd);
	AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	return connect(fd, (void *)&serial.address, serial.address_size) == 0 ? take_fd(&fd) : -1;
}

static uint64_t silence_of(const struct serial_line *line)
{
	return clock_now() - line->session.heard_at;
}

static void answer_empty_line(struct serial_line *line, const char *text)
{
	if (!*text && silence_of(line) > LINGER)
		serial_line_say(line, SERIAL_BANNER "\r\n");
}

static bool console_is_finished(const struct serial_line *line)
{
	uint64_t silence = silence_of(line);

	return silence > HOST_IS_GONE_AFTER ||
	       (line->session.got_end && line->session.sent_end &&
		silence > (serial_line_is_done(line) ? LINGER : 4 * LINGER));
}

static _Noreturn void relay(struct serial_port *port)
{
	static struct serial_line line;

	line.port = port->fd;
	line.stream = -1;
	line.on_host = call_agent;
	line.on_text = serial.key ? answer_empty_line : NULL;
	line.session.heard_at = clock_now();
	prctl(PR_SET_NAME, "tracewire-line");
	if (serial.key)
		prctl(PR_SET_PDEATHSIG, SIGTERM);
	close(serial.agent_fd);
	while (serial.key ? !signals_exiting() : !console_is_finished(&line)) {
		bool is_there = serial_line_serve(&line);

		if (!is_there && !serial.key)
			break;
		/* A virtio port reads as ended for as long as no host has it open. */
		if (!is_there)
			usleep(100000);
		if (serial.key && line.stream >= 0 && silence_of(&line) > HOST_IS_GONE_AFTER)
			serial_line_begin(&line, -1, 0);
	}
	serial_port_close(port);
	_exit(EXIT_SUCCESS);
}

static int shrink(int fd)
{
	setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &(int){SOCKET_BUFFER}, sizeof(int));
	return fd;
}

static bool start_relay(const char *address, struct error *error)
{
	struct serial_port port;

	if (!serial_port_open(&port, address, 0, error))
		return false;
	serial.relay = fork();
	if (serial.relay == 0)
		relay(&port);
	close(port.fd);
	return serial.relay > 0 || fail_errno(error, "cannot start a process for %s", address);
}

bool serial_use_console(struct error *error)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
		return fail_errno(error, "cannot make a socket");
	serial.agent_fd = shrink(ends[0]);
	serial.relay_fd = ends[1];
	/* Opened anew, since the shell shares our descriptor and needs it to block. */
	if (!start_relay("/proc/self/fd/0", error))
		return false;
	close(serial.relay_fd);
	hosts_use_pipes(serial.agent_fd, serial.agent_fd);
	return true;
}

static bool next_link(bool connected, struct link *link)
{
	struct error error;
	int fd = socket_accept(serial.agent_fd, &error);

	(void)connected;
	return fd >= 0 && link_over_socket(link, shrink(fd), serial.key, true, &error);
}

bool serial_listen(const char *address, const struct key *key, struct error *error)
{
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	serial.key = key;
	serial.agent_fd = fd;
	serial.address.sun_family = AF_UNIX;
	serial.address_size = sizeof(serial.address);
	/* With no name, the kernel picks one outside the file system. */
	if (bind(fd, (void *)&serial.address, sizeof(sa_family_t)) != 0 || listen(fd, 4) != 0 ||
	    getsockname(fd, (void *)&serial.address, &serial.address_size) != 0)
		return fail_errno(error, "cannot make a socket");
	if (!start_relay(address, error))
		return false;
	dprintf(STDERR_FILENO, "tracewire-agent: serving %s\n", address);
	hosts_accept_from((struct link_source){fd, next_link});
	return true;
}

int serial_relay_pid(void)
{
	return serial.relay;
}

void serial_close(void)
{
	if (serial.relay <= 0)
		return;
	if (serial.key)
		kill(serial.relay, SIGTERM);
	else if (hosts_connected())
		shutdown(serial.agent_fd, SHUT_RDWR);
	waitpid(serial.relay, NULL, 0);
}

#include "host/capture/link/serial.h"

#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/socket.h>

#include "common/serial_line.h"
#include "common/serial_port.h"
#include "host/base/text.h"
#include "host/capture/link/console_shell.h"
#include "host/capture/link/keys.h"
#include "host/capture/link/launch.h"
#include "host/capture/signals.h"

enum {
	DEFAULT_BAUD = 115200,
	HANDSHAKE_POLL_MS = 100,
};

/* The agent's end of the line answers within a second, unless the whole board stands still. */
#define AGENT_IS_GONE_AFTER (30 * SECOND)
#define HANDSHAKE_TIME (30 * SECOND)
/* For an agent to put its target back, and the shell its terminal. */
#define PARTING_TIME (15 * SECOND)

struct serial {
	struct serial_line line; /* first, so that its callback can find the rest */
	struct serial_port port;
	enum console_peer peer;
	pthread_t relay;
	bool has_relay, shell_is_back;
	_Atomic uint64_t ends_at; /* 0 until the link is closed */
};

static void show_text(struct serial_line *line, const char *text)
{
	struct serial *serial = (struct serial *)line;

	if (strstr(text, CONSOLE_DONE))
		serial->shell_is_back = true;
	/* The script repeats its last word, and a part of that may be left. */
	else if (!strstr(LAUNCH_PROMPT "copied", text) && !strstr(text, SERIAL_BANNER))
		warn_user("console: %s", text);
}

static bool has_ended(const struct serial *serial)
{
	uint64_t now = clock_now(), ends_at = serial->ends_at;

	if (ends_at && now > ends_at)
		return true;
	if (serial->peer == CONSOLE_SERVED && serial_line_is_done(&serial->line))
		return true;
	return serial->shell_is_back || now - serial->line.session.heard_at > AGENT_IS_GONE_AFTER;
}

static void *relay(void *argument)
{
	struct serial *serial = argument;
	struct serial_line *line = &serial->line;

	while (!has_ended(serial) && serial_line_serve(line)) {
		/* No more packets, which the shell would get. */
		if (serial->peer == CONSOLE_LAUNCHED && serial_line_is_done(line))
			line->session.sent_at = clock_now();
	}
	close_at(&line->stream);
	if (serial->peer == CONSOLE_LAUNCHED)
		(void)!write(line->port, CONSOLE_ERASE, strlen(CONSOLE_ERASE));
	return NULL;
}

static void stop_relay(struct serial *serial, uint64_t patience)
{
	serial->ends_at = clock_now() + patience;
	if (serial->has_relay)
		pthread_join(serial->relay, NULL);
	serial->has_relay = false;
	serial->ends_at = 0;
}

/* Gives the link's end of the stream, or -1. */
static int start_relay(struct serial *serial, struct error *error)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
		fail_errno(error, "cannot make a socket");
		return -1;
	}
	AUTO_CLOSE int ours = ends[0];

	serial->line = (struct serial_line){
		.port = serial->port.fd, .stream = -1, .is_host = true, .on_text = show_text};
	serial_line_begin(&serial->line, ends[1], (uint16_t)(clock_now() / MICROSECOND));
	errno = pthread_create(&serial->relay, NULL, relay, serial);
	serial->has_relay = errno == 0;
	if (serial->has_relay)
		return take_fd(&ours);
	fail_errno(error, "cannot start a thread");
	close_at(&serial->line.stream);
	return -1;
}

static bool shake_hands(struct link *link, struct error *error)
{
	for (uint64_t deadline = clock_now() + HANDSHAKE_TIME;;) {
		enum handshake progress = link_handshake(link, error);

		if (progress == HANDSHAKE_DONE)
			return true;
		if (progress == HANDSHAKE_FAILED)
			return error->code == EKEYREJECTED &&
			       fail(error,
				    "the agent has another key; give its own with --key-file or TRACEWIRE_KEY");
		if (clock_now() > deadline || signals_interrupts())
			return fail(error, "the agent on that port did not answer");
		poll(&(struct pollfd){link->read_fd, POLLIN, 0}, 1, HANDSHAKE_POLL_MS);
	}
}

static bool init_serial(struct transport *transport, struct error *error)
{
	struct serial *serial = transport->state = NEW(struct serial);

	return serial_port_open(&serial->port, transport->rest, DEFAULT_BAUD, error);
}

static bool open_serial(struct transport *transport, struct link *link, struct error *error)
{
	struct serial *serial = transport->state;
	struct key key;

	stop_relay(serial, 0);
	if (serial->peer != CONSOLE_SERVED)
		serial->peer = console_reach_agent(serial->port.fd, transport->options, error);
	if (serial->peer == CONSOLE_FAILED ||
	    (serial->peer == CONSOLE_SERVED &&
	     !key_find(&key, transport->options->key_file, error)))
		return false;
	int fd = start_relay(serial, error);

	if (fd < 0)
		return false;
	if (serial->peer == CONSOLE_LAUNCHED)
		link_over_pipes(link, fd, fd);
	else if (!link_over_socket(link, fd, &key, false, error))
		return false;
	return shake_hands(link, error);
}

static void advise(struct transport *transport, struct error *error)
{
	(void)transport;
	fail(error, "the agent did not start; if the console does not say why, try again");
}

static void release_serial(struct transport *transport)
{
	struct serial *serial = transport->state;

	stop_relay(serial, serial->peer == CONSOLE_LAUNCHED ? PARTING_TIME : SECOND);
	serial_port_close(&serial->port);
	free(serial);
}

const struct transport_kind serial_transport = {
	.init = init_serial, .open = open_serial, .advise = advise, .release = release_serial};

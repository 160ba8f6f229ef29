#include "host/capture/link/console.h"

#include <poll.h>

#include "common/serial_packet.h"
#include "host/base/text.h"
#include "host/capture/signals.h"

enum {
	READ_SIZE = 4096,
	LONGEST_LINE = 16 << 10,
	SIGNAL_CHECK_MS = 50,
};

void console_type(struct console *console, const char *text)
{
	buffer_add_text(&console->unsent, text);
}

/* Whether any byte came or went. */
static bool exchange(struct console *console)
{
	struct buffer *unsent = &console->unsent, *unread = &console->unread;
	struct pollfd port = {console->port, POLLIN | (unsent->size ? POLLOUT : 0), 0};
	ssize_t written = 0, got = 0;

	poll(&port, 1, SIGNAL_CHECK_MS);
	if (port.revents & POLLOUT && (written = write(port.fd, unsent->data, unsent->size)) > 0)
		buffer_drop_front(unsent, (size_t)written);
	if (port.revents & ~POLLOUT) {
		got = read(port.fd, buffer_room(unread, READ_SIZE), READ_SIZE);
		console->is_gone = got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR);
		unread->size += (size_t)MAX(got, 0);
		console->received += (size_t)MAX(got, 0);
	}
	return written > 0 || got > 0;
}

static const char *take_line(struct console *console)
{
	struct buffer *unread = &console->unread;
	const char *end = unread->size ? memchr(unread->data, '\n', unread->size) : NULL;
	size_t size = end ? (size_t)(end - unread->data) + 1 : unread->size;

	if (!end && size < LONGEST_LINE)
		return NULL;
	console->line.size = 0;
	for (size_t i = 0; i < size; i++) {
		if (!strchr("\r\n", unread->data[i]))
			buffer_add_char(&console->line, unread->data[i]);
	}
	buffer_drop_front(unread, size);
	return buffer_text(&console->line);
}

const char *console_line(struct console *console, uint64_t patience)
{
	const char *line;

	for (uint64_t active_at = clock_now(); !(line = take_line(console));) {
		if (console->is_gone || signals_interrupts() || clock_now() - active_at > patience)
			return NULL;
		if (exchange(console))
			active_at = clock_now();
	}
	return line;
}

void console_show_if_message(const char *line)
{
	const char *message = kernel_message_in(line);

	if (message)
		warn_user("console: %s", message);
}

void console_free(struct console *console)
{
	buffer_free(&console->unsent);
	buffer_free(&console->unread);
	buffer_free(&console->line);
}

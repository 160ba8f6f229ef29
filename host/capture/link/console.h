/* Types at a serial console and reads its lines, on a port that may damage either. */
#pragma once

#include "host/base/buffer.h"

/* The caller sets `port`, and leaves the rest zero. */
struct console {
	int port;
	struct buffer unsent, unread;
	struct buffer line;
	uint64_t received; /* bytes, in all */
	bool is_gone;
};

/* It goes out while lines are awaited. */
void console_type(struct console *console, const char *text);
/*
 * The next line, without its end, and valid until the next call. NULL after `patience` without a
 * byte, on an interrupt, and when the port is gone.
 */
const char *console_line(struct console *console, uint64_t patience);
/* Shows a line to the user if it is a message of the kernel's, or ends in one. */
void console_show_if_message(const char *line);
void console_free(struct console *console);

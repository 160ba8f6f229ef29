/* Opens a serial port so that it passes bytes as they are, and puts its settings back. */
#pragma once

#include <termios.h>

#include "common/error.h"

struct serial_port {
	int fd;
	bool is_terminal; /* a virtio port is none */
	struct termios found;
};

/* Takes DEVICE[?baud=N]. Without N and `default_baud`, it keeps the port's speed. */
bool serial_port_open(struct serial_port *port, const char *address, unsigned default_baud,
		      struct error *error);
/* Discards what has come and not been read. */
void serial_port_close(struct serial_port *port);

#include "common/serial_port.h"

#include <fcntl.h>
#include <limits.h>
#include <strings.h>
#include <sys/file.h>

#include "common/util.h"

#define SPEED(baud)                                                                                \
	{                                                                                          \
		baud, B##baud                                                                      \
	}

static const struct speed {
	unsigned baud;
	speed_t code;
} speeds[] = {
	SPEED(9600),	SPEED(19200),	SPEED(38400),	SPEED(57600),
	SPEED(115200),	SPEED(230400),	SPEED(460800),	SPEED(500000),
	SPEED(576000),	SPEED(921600),	SPEED(1000000), SPEED(1152000),
	SPEED(1500000), SPEED(2000000), SPEED(3000000), SPEED(4000000),
};

static const struct speed *speed_of(unsigned long baud)
{
	for (size_t i = 0; i < ARRAY_SIZE(speeds); i++) {
		if (speeds[i].baud == baud)
			return &speeds[i];
	}
	return NULL;
}

static bool make_raw(struct serial_port *port, const struct speed *speed)
{
	struct termios raw = port->found;

	cfmakeraw(&raw);
	raw.c_iflag &= ~(tcflag_t)IXOFF;
	/* Few boards wire up the modem's lines, and some are reset through them. */
	raw.c_cflag = (raw.c_cflag | CLOCAL | CREAD) & ~(tcflag_t)HUPCL;
	if (speed)
		cfsetspeed(&raw, speed->code);
	return tcsetattr(port->fd, TCSANOW, &raw) == 0;
}

bool serial_port_open(struct serial_port *port, const char *address, unsigned default_baud,
		      struct error *error)
{
	static const char option[] = "?baud=";
	size_t length = strcspn(address, "?");
	const struct speed *speed = speed_of(default_baud);
	char path[PATH_MAX], *end = NULL;

	port->fd = -1;
	if (strncasecmp(address + length, option, strlen(option)) == 0)
		speed = speed_of(strtoul(address + length + strlen(option), &end, 10));
	if (!length || length >= sizeof(path) || (address[length] && (!end || *end || !speed)))
		return fail_usage(
			error,
			"write a device and a standard speed, as in /dev/ttyUSB0?baud=115200");
	copy_text(path, length + 1, address);
	AUTO_CLOSE int fd = open(path, O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);

	if (fd < 0)
		return fail_errno(error, "cannot open %s", path);
	if (flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
		return fail(error, "%s is in use; close the terminal program that has it", path);
	port->is_terminal = tcgetattr(fd, &port->found) == 0;
	port->fd = take_fd(&fd);
	if (!port->is_terminal || make_raw(port, speed))
		return true;
	fail_errno(error, "cannot set up %s", path);
	serial_port_close(port);
	return false;
}

void serial_port_close(struct serial_port *port)
{
	if (port->fd >= 0 && port->is_terminal) {
		tcflush(port->fd, TCIFLUSH);
		tcsetattr(port->fd, TCSADRAIN, &port->found);
	}
	close_at(&port->fd);
}

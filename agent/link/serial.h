/*
 * Links to hosts over a serial port. A second process relays between the port and a socket, so the
 * line is kept busy and mended whatever the agent is doing.
 */
#pragma once

#include "common/error.h"
#include "common/key.h"

/* Serves one host, which started the agent from a shell on the terminal that is stdin. */
bool serial_use_console(struct error *error);
/* Serves every host on DEVICE[?baud=N] that has the key. */
bool serial_listen(const char *address, const struct key *key, struct error *error);
/* 0 if there is none. */
int serial_relay_pid(void);
/* Waits until the relay has delivered everything and put the port back. */
void serial_close(void);

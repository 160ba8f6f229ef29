/* Finds out what listens on a serial port, and has a shell there receive and start the agent. */
#pragma once

#include "host/capture/options.h"

/* What the shell prints once it has its terminal back. */
#define CONSOLE_DONE "tracewire: done"
/* Ctrl-U: takes back what has been typed. */
#define CONSOLE_ERASE "\x15"

enum console_peer {
	CONSOLE_FAILED,
	CONSOLE_LAUNCHED, /* the agent is starting */
	CONSOLE_SERVED,	  /* by an agent with a key */
};

enum console_peer console_reach_agent(int port, const struct target_options *options,
				      struct error *error);

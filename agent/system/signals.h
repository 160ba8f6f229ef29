#pragma once

/* The signals that the agent obeys, as flags for its loop. */

#include <stdbool.h>

/* Signals only set these flags and cut a poll short. */
void signals_install(void);
/* SIGTERM, SIGINT or SIGHUP came. */
bool signals_exiting(void);
/* SIGUSR1, or SIGCHLD, came since the last call. */
bool signals_take_fire(void);
bool signals_take_child(void);
/* For a command, which must inherit nothing of the agent's settings. */
void signals_reset(void);

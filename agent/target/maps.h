#pragma once

/* Tells the host which code processes have mapped, and which files it came from. */

#include "agent/target/processes.h"

/* Sends the executable maps of these processes, or with NULL of all. */
void maps_send(const struct ids *pids);

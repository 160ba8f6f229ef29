/* Logs in to [USER@]HOST[:PORT], copies the agent and starts it, all over one connection. */
#pragma once

#include "host/capture/link/transport.h"

extern const struct transport_kind ssh_transport;

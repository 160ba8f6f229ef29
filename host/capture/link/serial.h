/* Reaches an agent over a serial port: one that a shell there starts, or one that serves the port.
 */
#pragma once

#include "host/capture/link/transport.h"

extern const struct transport_kind serial_transport;

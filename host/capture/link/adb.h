/* Copies the agent to a device that adb reaches, and starts it, in one `adb shell`. */
#pragma once

#include "host/capture/link/transport.h"

extern const struct transport_kind adb_transport;

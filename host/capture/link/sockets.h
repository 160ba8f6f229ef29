/* Reaches agents over TCP and vsock, with TLS and a shared key. */
#pragma once

#include "host/capture/link/transport.h"

extern const struct transport_kind tcp_transport, vsock_transport;
/* Through the Unix socket with which a hypervisor stands in for vsock. */
extern const struct transport_kind hypervisor_transport;
/* The agent dials out, and the host waits for it. */
extern const struct transport_kind listening_transport;

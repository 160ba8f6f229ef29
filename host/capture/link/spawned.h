/* Reaches an agent through the stdin and stdout of a program that the host starts. */
#pragma once

#include "host/capture/link/child.h"
#include "host/capture/link/transport.h"

/* The program is the agent itself, or the user's shell command. */
extern const struct transport_kind local_transport, exec_transport;

/* Methods for any kind that starts a program. Its state is a struct child. */
bool spawned_init(struct transport *transport, struct error *error);
void spawned_advise(struct transport *transport, struct error *error);
void spawned_release(struct transport *transport);
/* Makes the link from the pipes of the child, once that has started. */
void spawned_take_link(struct transport *transport, struct link *link);

/* The way to one target's agent. The scheme of the target's address picks its kind. */
#pragma once

#include "host/capture/link/dial.h"
#include "host/capture/options.h"

struct transport;

/* A kind has either `open` or `dial`. Each is called again if a link that can resume is lost. */
struct transport_kind {
	/* The agent is this process's child, so its command can share our stdin and stdout. */
	bool is_local;
	/* Reads the address, and sets the transport's state. */
	bool (*init)(struct transport *transport, struct error *error);
	/* Makes a link while all targets wait. */
	bool (*open)(struct transport *transport, struct link *link, struct error *error);
	/* Starts to make one in the background. */
	struct dial *(*dial)(struct transport *transport, int timeout_ms, struct error *error);
	/* No agent ever answered: adds to the error what the user can do. The link is closed. */
	void (*advise)(struct transport *transport, struct error *error);
	/* Frees the state, also after `init` has failed. The link is closed. */
	void (*release)(struct transport *transport);
};

struct transport {
	const struct transport_kind *kind; /* NULL until the address is read */
	const struct target_options *options;
	const char *rest;      /* of the address, after its scheme */
	int command_stdout;    /* what a local agent gives to its command; -1 if it has none */
	const char *vsock_cid; /* NULL unless over vsock; empty if the address names no CID */
	void *state;	       /* the kind's own */
};

bool transport_init(struct transport *transport, const struct target_options *options,
		    int command_stdout, struct error *error);
/* Call once the link is closed. */
void transport_free(struct transport *transport);

static inline bool transport_is_local(const struct transport *transport)
{
	return transport->kind && transport->kind->is_local;
}

/* How a capture has its probes placed, which belongs to a later stage. */
#pragma once

#include "host/capture/request/event_spec.h"

struct session;

/* Some events of one target, of which the probes that have no definitions yet are to get them. */
struct probe_batch {
	struct session *session;
	struct event_spec *specs;
	size_t count;
	const char *program; /* what will load the files; may be NULL */
	bool counts_only;    /* no values are wanted */
	struct arena *arena; /* for the definitions */
};

struct probe_resolver {
	bool (*place)(void *context, const struct probe_batch *batch, struct error *error);
	void *context;
};

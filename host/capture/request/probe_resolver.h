/* How a capture has its probes placed, which belongs to a later stage. */
#pragma once

#include "host/base/buffer.h"
#include "host/capture/request/event_spec.h"

struct session;

struct probe_resolver {
	/* Appends PATH:OFFSET. `program` is what will load the file, and may be NULL. */
	bool (*resolve)(void *context, struct session *session, const struct event_spec *probe,
			const char *program, struct buffer *location, struct error *error);
	void *context;
};

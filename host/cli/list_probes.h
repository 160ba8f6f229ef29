/* The part of `list` that shows what can be probed, in the words that -e takes. */
#pragma once

#include "host/capture/session.h"
#include "host/images/images.h"

struct probe_printer {
	void (*probe)(void *context, const char *event, const char *description);
	void (*value)(void *context, const char *name, const char *type); /* may be NULL */
	void *context;
};

/* The pattern is a probe that may lack its place, or have a source file for it. */
bool list_probes(struct session *session, const struct image_options *images, const char *pattern,
		 const struct probe_printer *printer, struct error *error);

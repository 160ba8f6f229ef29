/* Turns a value that the user named into the kernel's fetch arguments for one site. */
#pragma once

#include "host/images/probe/arguments.h"
#include "host/images/probe/subject.h"
#include "host/layouts/probes.h"

/* One field, or two that the reader joins. */
struct fetch {
	enum field_join join;
	const char *text[2];
	const char *type[2]; /* NULL if it is part of the text */
};

/* `join` is used if it can be, so that all sites of an event may have the same fields. */
bool fetch_argument(const struct subject *subject, const struct site *site,
		    const struct argument *argument, enum field_join join, struct fetch *fetch,
		    struct error *error);

/* Visits each variable that has a value at the site, with its type. */
void fetch_survey(const struct subject *subject, const struct site *site,
		  void (*visit)(void *context, const char *name, const char *type), void *context);

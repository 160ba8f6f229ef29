/* Parses the settings that follow an event, as in cycles/period=1000/ and cycles:u. */
#pragma once

#include "host/capture/request/event_spec.h"

/* Applies the comma-separated terms between an event's slashes. Unknown ones are left to a PMU. */
bool event_terms_apply(struct event_spec *spec, const char *terms, struct arena *arena,
		       struct error *error);
/* The error for a term that is not ours, on an event that is no PMU's. */
bool event_terms_refuse(const char *terms, struct error *error);
/* The letters after a counter, as in cycles:up. */
bool event_modifiers_apply(struct event_spec *spec, const char *letters, struct error *error);

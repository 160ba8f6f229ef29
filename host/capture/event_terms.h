#pragma once

#include "host/capture/event_spec.h"

/* Applies the comma-separated terms between an event's slashes. Unknown ones are left to a PMU. */
bool event_terms_apply(struct event_spec *spec, const char *terms, struct arena *arena,
		       struct error *error);
/* The error for a term that is not ours, on an event that is no PMU's. */
bool event_terms_refuse(const char *terms, struct error *error);
/* Whether the text is made only of modifier letters, as in cycles:uP. */
bool event_modifiers_valid(const char *letters);
bool event_modifiers_apply(struct event_spec *spec, const char *letters, struct error *error);

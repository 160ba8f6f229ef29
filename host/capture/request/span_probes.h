/* The term /span/, which makes a probe two: one at a function's entry, and one at its return. */
#pragma once

#include "host/capture/request/event_spec.h"

/* Makes the list's last event the entry, and appends the return. */
bool span_probes_split(struct event_list *list, struct arena *arena, struct error *error);

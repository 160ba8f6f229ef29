/* Turns `--trigger 'latency > TIME [if FILTER]'` into a trigger on the agent's event for it. */
#pragma once

#include "host/capture/request/event_spec.h"

/* `text` is what precedes any " if ". */
bool is_latency_trigger(const char *text);
/* `condition` may be NULL. */
bool latency_trigger_add(struct event_list *triggers, const char *text, const char *condition,
			 struct arena *arena, struct error *error);

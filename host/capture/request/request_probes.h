/* Has a request's probes placed, and names their events. */
#pragma once

#include "host/capture/request/request_events.h"

static inline const char *probe_system(const struct event_spec *spec)
{
	return spec->kind == SPEC_UPROBE ? "uprobe" : "kprobe";
}

/* Gives definitions to those of the specs that are probes and lack them. */
bool probes_place(struct request_builder *builder, struct event_spec *specs, size_t count);
/* Places all the request's probes, and gives each of their events a name of its own. */
bool probes_prepare(struct request_builder *builder);
/* Drops the place that the kernel refused, if its probe has others. */
bool probes_do_without(struct request *request, const struct session *session,
		       const tw_Failure *failure);

/* Requests for a target that records with no host attached. */
#pragma once

#include "host/capture/session.h"

/*
 * Appends a plan, for `tracewire-agent --plan`. Without a session, events that need a look at the
 * target are refused.
 */
bool plan_write(struct buffer *out, struct session *session, const struct capture_options *options,
		const struct probe_resolver *resolver, struct error *error);
/* Appends the kernel parameters that record the same from early in a boot. */
bool plan_kernel_parameters(struct buffer *out, const struct target_options *target,
			    struct error *error);

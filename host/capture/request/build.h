/* Turns the user's options into the request for one target. */
#pragma once

#include "host/capture/session.h"

/* May ask the session's target. Call it again after request_do_without. */
bool request_build(struct request *request, struct session *session,
		   const struct capture_options *options, char **command,
		   const struct probe_resolver *resolver, struct error *error);
/* Drops the events that the user did not ask for by name, if they caused the failure. */
bool request_do_without(struct request *request, const struct session *session,
			const tw_Failure *failure);

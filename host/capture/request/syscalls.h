/* Turns --syscalls into events, a filter on their numbers, and taps. */
#pragma once

#include "host/capture/request/request.h"

/* Adds the events. They come after the user's own, since an event takes its last settings. */
bool syscalls_choose_events(struct request *request, struct session *session, struct error *error);
/* Adds the probes that those events need. */
void syscalls_add_probes(struct request *request, struct session *session);
/* Sets what the calls need of the session's start. */
void syscalls_ask_at_start(tw_Start *start, const struct session *session,
			   const struct capture_options *options);

#pragma once

#include "host/capture/session.h"

/* Puts what an agent reports into words, with what to do about it. */

void explain_failure(const struct session *session, const tw_Failure *failure, struct error *error);
/* Improves that with what the target can tell, such as the event that was meant. */
void explain_suggest(struct session *session, const tw_Failure *failure, struct error *error);
void explain_notice(const struct session *session, const tw_Notice *notice);
/* Why perf_event_open gave this errno. */
const char *explain_perf_error(int code);

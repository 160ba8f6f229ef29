/* Puts what an agent reports into words, with what to do about it. */
#pragma once

#include "host/capture/session.h"

void explain_failure(const struct session *session, const tw_Failure *failure, struct error *error);
void explain_notice(const struct session *session, const tw_Notice *notice);
/* Why perf_event_open gave this errno. */
const char *explain_perf_error(int code);

/* The events that `record --latency` asks for: all that `why` can use, of those that a target has.
 */
#pragma once

#include "host/capture/request/request.h"

/* Before the user's events, which may change them. */
void latency_add_events(struct request *request, struct session *session);
/* After the user's events, so that `-e sched` leaves these their stacks. */
void latency_add_stacks(struct request *request, const struct session *session);
/* Drops the probe that only adds detail, if that is what the target refused. */
bool latency_do_without_probe(struct request *request, const tw_Failure *failure);

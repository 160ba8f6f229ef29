/*
 * Ties the targets' clocks together with ClockSamples. Several targets share the host's clock. A
 * single one keeps its own, and is sampled only to follow its time of day.
 */
#pragma once

#include "host/capture/session.h"

/* Whether its clock must be measured closely just before and after a recording. */
bool clock_needs_measuring(const struct session *session);
/* Starts to measure closely. That is done when the clock has no `needed_rounds` left. */
void clock_start_measuring(struct session *session);
/* Records what was measured before the session started. */
void clocks_record_first(struct session *session);
/* Sends the next ping when it is due. */
void clock_tick(struct session *session, uint64_t now);
void clock_take_reply(struct session *session, const tw_Ping *reply);

/* Finds the events that fired a flight recorder. The agent knows only when it noticed them. */
#pragma once

#include "host/capture/session.h"
#include "host/model/record.h"

struct trigger_hits;

struct trigger_hits *trigger_hits_new(const struct session *session);
void trigger_hits_note(struct trigger_hits *hits, const struct record *record);
/* Tells the user what each window holds, and what fired it. */
void trigger_hits_summarize(const struct trigger_hits *hits, struct target *target);
void trigger_hits_free(struct trigger_hits *hits);

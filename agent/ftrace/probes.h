#pragma once

/* Defines the session's kernel and user probes, under names that no other session has. */

#include "agent/ftrace/instances.h"
#include "agent/perf/perf.h"

bool probes_define(struct instances *instances, tw_Failure *failure);
/* Gives the counters of probes their ids, which exist once the probes are defined. */
void probes_identify_counters(const struct instances *instances, struct perf *perf);
/* The system that the host knows an event by; NULL for another session's probe. */
const char *probes_public_system(const struct instances *instances, const char *system);
/* Tells the host of the hits that the kernel could not follow. */
void probes_send_misses(const struct instances *instances);

/* Looks up the events of a target's performance monitoring units in its sysfs. */
#pragma once

#include "host/capture/session.h"

#define PMU_DIRECTORY "/sys/bus/event_source/devices"

/* Trimmed, or NULL if there is no such file. `directory` is empty or ends in a slash. */
char *pmu_read_file(struct session *session, const char *pmu, const char *directory,
		    const char *name);
/* Sets the counter's type, config and CPUs for PMU/TERMS/, from the target's sysfs. */
bool pmu_resolve(struct session *session, const char *pmu, const char *terms,
		 tw_AddCounter *counter, struct counter_traits *traits, struct error *error);
/* Spreads a value over the bits that a format such as "config:0-7,32-35" names. */
bool pmu_place_value(tw_PerfAttr *attr, const char *format, uint64_t value, struct error *error);
/* Appends PMU/EVENT/ of each event that the target's PMUs name, each ending in NUL. */
void pmu_event_names(struct session *session, struct buffer *names);

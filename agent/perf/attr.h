#pragma once

/* Opens a perf event from its description on the wire. */

#include "common/wire.pb.h"

/* perf_event_open. A watermark, unless 0, is the bytes in its ring that wake a poll. */
int attr_open(const tw_PerfAttr *attr, int tid, int cpu, int leader_fd, uint32_t watermark);
/* Counts a few milliseconds of the agent's own work. */
bool attr_try(const tw_PerfAttr *attr, uint64_t *count);

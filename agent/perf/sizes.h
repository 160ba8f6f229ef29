#pragma once

/* Shares the target's memory out between the depth of stack dumps and the time that rings last. */

#include "agent/perf/event_set.h"

/* Sets the rings' sizes, and raises the dump size of each event that allows it. */
void sizes_choose(struct event_set *set);

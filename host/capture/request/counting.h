/* Asks for the counters of `stat`, so that each counts on every kind of core. */
#pragma once

#include "host/capture/request/request_events.h"

/* Sets the builder's `reads_each_cpu` if the counters need that. */
bool counting_add_events(struct request_builder *builder, bool follows_tasks);

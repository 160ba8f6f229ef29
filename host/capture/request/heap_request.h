/* What --heap asks of a target: a preloaded library, and probes where that cannot reach. */
#pragma once

#include "host/capture/request/request_events.h"

/* Adds the probes to the request's events, if it needs any. `command` may be NULL. */
bool heap_request_add_probes(struct request_builder *builder, char **command);
/* Adds the message that carries the library, if the request needs it. */
bool heap_request_add_library(struct request_builder *builder, char **command);
/* The default for each CPU if the request has the probes, which come first; else 0. */
uint64_t heap_request_buffer_size(const struct request_builder *builder);

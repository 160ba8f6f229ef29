/* What a target can record. */
#pragma once

#include "host/capture/session.h"

/* Appends SYSTEM:NAME of each tracepoint, each ending in NUL. */
bool catalog_tracepoints(struct session *session, struct buffer *names, struct error *error);
bool catalog_tracepoint_id(struct session *session, const char *name, uint64_t *id);
/* As the agent matches: SYSTEM:NAME with globs, or one word for either. */
bool catalog_matches(const char *pattern, const char *name);
/* Says that nothing matches the pattern, and what may have been meant. Returns false. */
bool catalog_fail_unknown(struct session *session, const char *pattern, struct error *error);

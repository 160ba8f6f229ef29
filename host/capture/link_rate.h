/* Times the link to a target, so that the defaults can ask no more of it than it carries. */
#pragma once

#include "host/capture/session.h"

/* In bytes a second, measured on the first call. 0 unless the link is slow. */
unsigned session_slow_link_rate(struct session *session);
/* The default rate of sampling, or as much of it as the link carries; then it says so, once. */
uint64_t link_frequency(struct session *session);
/* Says what the user will be waiting for, if the link is known to be slow. `advice` may be "". */
void session_announce_fetch(const struct session *session, const char *what, const char *advice);

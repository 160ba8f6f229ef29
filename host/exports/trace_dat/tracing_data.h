/* Writes the formats and kernel symbols that trace.dat and perf.data both carry. */
#pragma once

#include "host/layouts/page.h"
#include "host/model/target.h"

/*
 * What host/layouts/tracing_data.h reads, in the target's byte order: the formats of the events
 * seen so far, and the kernel's symbols and strings. `comms` maps threads to their names.
 */
void write_tracing_data(const struct target *target, const char *version, struct page_layout layout,
			const struct map *comms, struct buffer *out);

/* What Android's simpleperf keeps in records of its own: event formats and the kernel's symbols. */
#pragma once

#include "host/sources/perfdata/layout.h"

/* Takes the records in the file's order, and passes over those that are none of these. */
void simpleperf_read_record(struct perfdata *data, const struct perf_record *record);
/* True of simpleperf's record of formats. perf's has the same type but the formats after it. */
bool simpleperf_holds_formats(const struct perf_record *record);

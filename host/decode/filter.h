/* Filters events on the host, by expressions in the kernel's filter syntax. */
#pragma once

#include "host/decode/format.h"

/* An expression in the kernel's event filter syntax, bound to one format. */
struct filter;

/* An expression that names a field which the format lacks fails with error->code ENOENT. */
struct filter *filter_compile(struct format *format, const char *expression, struct error *error);
/* cpu and comm serve the kernel's CPU and COMM fields. */
bool filter_matches(const struct filter *filter, struct bytes event, int cpu, const char *comm);
void filter_free(struct filter *filter);

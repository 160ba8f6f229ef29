/* Shows as one field the two in which a probe recorded a value (host/layouts/probes.h). */
#pragma once

#include "host/decode/format.h"

/* Joins them in place, and returns how many fields are left. */
size_t fields_join(struct field *fields, size_t count, struct arena *arena);

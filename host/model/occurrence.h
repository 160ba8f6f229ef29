/* Tells whether two records, from ftrace or perf, may be of one hit of a tracepoint. */
#pragma once

#include "host/decode/format.h"

/*
 * How far apart an event and the record that holds its stack may be. A busy hypervisor can stop a
 * guest's CPU between the two for several time slices.
 */
#define STACK_JOIN_WINDOW (50 * MILLISECOND)

/* Padding and the bytes after a string's end differ between the two copies of an event. */
static inline bool same_numbers(struct format *format, struct bytes a, struct bytes b)
{
	size_t count;
	const struct field *fields = format_fields(format, &count);

	for (size_t i = 0; i < count; i++) {
		if (fields[i].kind == FIELD_NUMBER &&
		    field_number(&fields[i], a) != field_number(&fields[i], b))
			return false;
	}
	return true;
}

/* What the stages that place, request and read probes agree on. */
#pragma once

#include "host/base/memory.h"

/* One place of a probe. Several may make one event, as the copies of an inlined function do. */
struct probe_definition {
	const char *stem; /* what the event is named after */
	unsigned event;	  /* those of one event have the same number, and follow each other */
	const char *text; /* as in kprobe_events or uprobe_events: the place, and what to fetch */
	const char *name; /* of the event, once the request is made */
};

typedef VECTOR(struct probe_definition) probe_definitions;

/* A value that the kernel cannot fetch whole is recorded as two fields, which the reader joins. */
enum field_join {
	JOIN_NONE,
	JOIN_HALVES,	  /* of 64 bits, on a 32-bit target; the second has the sign */
	JOIN_SUM,	  /* a word and a constant; the second has the type */
	JOIN_SIGNED_BITS, /* a bit-field and its width */
	JOIN_COUNT
};

/* What follows the value's name in that of its first or second field. */
static inline const char *field_join_suffix(enum field_join join, bool second)
{
	static const char *const suffixes[JOIN_COUNT][2] = {
		{"", ""}, {"__low", "__high"}, {"__base", "__plus"}, {"__bits", "__width"}};

	return suffixes[join][second];
}

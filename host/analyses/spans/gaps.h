/* Remembers where records were lost, to tell whether a span may be missing some of its own. */
#pragma once

#include "host/analyses/spans/span.h"

/* All zero is ready. */
struct gaps {
	VECTOR(struct target_gaps *) targets; /* by index */
};

void gaps_add(struct gaps *gaps, const struct record *loss);
/* Whether any were lost between `begin` and the record last read, on the CPUs that matter. */
bool gaps_within(const struct gaps *gaps, const struct record *begin, uint64_t now,
		 enum span_owner owner);
void gaps_free(struct gaps *gaps);

/* Tells a CPU when its interrupts and softirqs begin and end, as the spans analysis pairs them. */
#pragma once

#include "host/analyses/schedule/cpu.h"
#include "host/analyses/spans/spans.h"

/* All zero is ready. It must keep its address. */
struct interrupts {
	struct spans *spans;
	struct tracked_cpu *cpu;    /* of the record being added */
	VECTOR(const char *) names; /* by the span's name and kind */
	struct interner texts;
};

/* Takes an entry or an exit. */
void interrupts_add(struct interrupts *interrupts, struct tracked_cpu *cpu,
		    const struct record *record);
void interrupts_free(struct interrupts *interrupts);

#pragma once

/*
 * Completes a crash's sample. The tracepoint has no fault address, and perf's dump ends at the
 * first page that is absent, which after an overflow is the very first.
 */

#include "common/perf_sample.h"

/* All zero is closed. */
struct faults {
	bool is_open;
	int addresses, stacks, program;
	unsigned stack_pointer; /* its place among the registers */
};

/* False if the kernel cannot run the program. */
bool faults_open(struct faults *faults, const tw_Target *target);
void faults_close(struct faults *faults);
/* Points the record and the sample at a copy, which lasts until the next call. */
void faults_complete(const struct faults *faults, struct perf_record *record,
		     struct perf_sample *sample, const tw_PerfAttr *attr);

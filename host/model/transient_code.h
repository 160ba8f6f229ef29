/* Follows the kernel code that comes and goes, such as BPF programs, by PERF_RECORD_KSYMBOL. */
#pragma once

#include "common/perf_record.h"
#include "host/model/target.h"

struct code_change {
	uint64_t start;
	uint32_t size;
	uint16_t type, flags; /* as in the record */
	const char *name;     /* interned: lives as long as the timeline */
};

/* All zero is empty. */
struct transient_code {
	VECTOR(struct code_change) changes; /* in order of time */
	VECTOR(struct code_change) loaded;  /* sorted and disjoint */
	struct interner names;
};

/* Ignores a record that is too short. */
void transient_code_apply(struct transient_code *code, const struct perf_record *record);
void transient_code_free(struct transient_code *code);

/* Both as of the record last returned, and valid until the next. */
const struct transient_code *transient_code_of(const struct target *target);
const struct code_change *transient_code_at(const struct target *target, uint64_t address);

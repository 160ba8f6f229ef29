/*
 * A second dump holds stack memory that perf's own cannot reach: Go's other stack, or the outermost
 * frames of a very deep one. A BPF program takes it in the interrupt that takes the sample, and
 * puts it just before that sample in the same ring. docs/protocol.md describes both of these
 * layouts.
 */
#pragma once

#include "common/perf_sample.h"

/* The data of an AddCounter opens with this, in the target's byte order. */
struct second_dump_program {
	uint32_t scratch_size;	/* of each CPU's entry in the first map */
	uint32_t function_type; /* the BTF type of the program itself */
	/* These three follow. */
	uint32_t instruction_count, relocation_count, types_size;
};

enum {
	SECOND_DUMP_SCRATCH_MAP,
	SECOND_DUMP_OUTPUT_MAP,
	SECOND_DUMP_MAPS,
	BPF_INSTRUCTION_SIZE = 8,
	BPF_RELOCATION_SIZE = 16,
	/* In the config1 of a BPF output event. */
	SECOND_DUMP_CONFIG = 0x7477,
};

/*
 * The program's raw data is laid out as these fields, so that all else takes it for a sample. The
 * period stands for the raw data's size, the call chain for the facts, and the only register for
 * the dump's address.
 */
#define SECOND_DUMP_FIELDS                                                                         \
	(PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER |                      \
	 PERF_SAMPLE_STACK_USER)
#define SECOND_DUMP_ATTR                                                                           \
	{                                                                                          \
		.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_BPF_OUTPUT,                    \
		.config1 = SECOND_DUMP_CONFIG, .sample_period = 1,                                 \
		.sample_type = SECOND_DUMP_FIELDS, .sample_regs_user = 1,                          \
		.flags = ATTR_EXCLUDE_KERNEL                                                       \
	}

/* What Go's runtime had noted of the thread. All are 0 for any other thread. */
enum go_fact {
	GO_SYSTEM_LOW, /* the bounds of the stack for the runtime and for C code */
	GO_SYSTEM_HIGH,
	GO_SYSTEM_SP,	  /* where a switch to it begins */
	GO_GOROUTINE_LOW, /* the rest are 0 between goroutines */
	GO_GOROUTINE_HIGH,
	GO_SAVED_SP, /* where the goroutine stood when it last left its stack */
	GO_SAVED_PC,
	GO_SAVED_LINK,
	GO_FACT_COUNT
};

static inline bool is_second_dump(const tw_PerfAttr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE && attr->config1 == SECOND_DUMP_CONFIG;
}

static inline uint64_t go_fact(struct bytes facts, enum go_fact fact, bool big_endian)
{
	return facts.size == GO_FACT_COUNT * sizeof(uint64_t)
		       ? load_u64(facts.data + fact * sizeof(uint64_t), big_endian)
		       : 0;
}

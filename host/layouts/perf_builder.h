/* Builds perf records, for data that did not come from the kernel in that form. */
#pragma once

#include "common/perf_sample.h"
#include "host/base/buffer.h"
#include "host/layouts/perf_file.h"

/* What every built event samples. With sample_id_all, records are then told apart by their id. */
#define BUILT_SAMPLE_FIELDS                                                                        \
	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |            \
	 PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD)
#define BUILT_READ_FORMAT                                                                          \
	(PERF_FORMAT_GROUP | PERF_FORMAT_ID | PERF_FORMAT_TOTAL_TIME_ENABLED |                     \
	 PERF_FORMAT_TOTAL_TIME_RUNNING)

enum {
	BUILT_ATTR_SIZE = 128
};

/* Adds perf records to a buffer, in which each starts at a multiple of 8. */
struct perf_builder {
	struct buffer *out;
	bool big_endian;
	size_t start; /* of the open record */
};

static inline void perf_add_u32(struct perf_builder *builder, uint32_t value)
{
	store_u32(buffer_room(builder->out, sizeof(value)), value, builder->big_endian);
	builder->out->size += sizeof(value);
}

static inline void perf_add_u64(struct perf_builder *builder, uint64_t value)
{
	store_u64(buffer_room(builder->out, sizeof(value)), value, builder->big_endian);
	builder->out->size += sizeof(value);
}

void perf_begin(struct perf_builder *builder, uint32_t type, uint16_t misc);
/* With a NUL, and padded to a multiple of 8. */
void perf_add_string(struct perf_builder *builder, const char *text);
/* False, and the record is taken back, if it is too large. */
bool perf_end(struct perf_builder *builder);
/* The same for a record other than a sample, which first gets its trailer. */
bool perf_end_with_origin(struct perf_builder *builder, const struct perf_origin *origin);

/* Adds BUILT_SAMPLE_FIELDS, or all but the CPU. */
void perf_begin_sample(struct perf_builder *builder, const tw_PerfAttr *attr, bool in_kernel,
		       const struct perf_origin *origin, uint64_t address, uint64_t period);
/* In BUILT_READ_FORMAT, before a value and an id for each of `count`. */
void perf_add_read_header(struct perf_builder *builder, size_t count, uint64_t time_enabled,
			  uint64_t time_running);
/* Returns where the copy of the payload is. */
uint8_t *perf_add_raw(struct perf_builder *builder, struct bytes payload);
void perf_add_attr(struct perf_builder *builder, const tw_PerfAttr *attr);
/* Of an event that only carries tasks and maps. */
tw_PerfAttr perf_tracking_attr(void);

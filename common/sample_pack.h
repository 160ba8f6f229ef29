#pragma once

/* Codes perf's samples in few bytes. */

#include "common/perf_sample.h"

/*
 * Packs perf records, leaving out what earlier ones carried. One packer serves all the CPUs of a
 * target, and both ends reset theirs at each key frame. Unpacking gives ordinary records in the
 * target's byte order, with the stack dump cut to its valid part and, unless it was full, one word.
 */
struct sample_packer;

enum {
	PERF_RECORD_MAX_SIZE = 65535,
	PACKED_RECORD_MAX_SIZE = 96 << 10
};

/* NULL without memory. */
struct sample_packer *sample_packer_new(bool big_endian);
void sample_packer_reset(struct sample_packer *packer);
void sample_packer_free(struct sample_packer *packer);

/* Where a sample keeps its user stack. Without one, all but the stack pointer are 0. */
struct sample_shape {
	uint32_t tid;
	uint32_t registers_offset; /* of the ABI word */
	uint32_t stack_offset;	   /* of the dump's size word; the dump ends the record */
	uint64_t stack_pointer;
};

/* The stack pointer is given by its place among the sample's registers. */
struct sample_shape sample_shape_of(const struct perf_record *record,
				    const struct perf_sample *sample, unsigned stack_pointer);

/* At worst a word takes nine bytes. Never more than PACKED_RECORD_MAX_SIZE. */
static inline size_t packed_size_limit(size_t record_size)
{
	return record_size + record_size / 8 + 64;
}

/* Returns how many bytes it wrote. */
size_t sample_pack(struct sample_packer *packer, struct bytes record,
		   const struct sample_shape *shape, uint8_t *out);
/* Unpacks the next record of a chunk. Returns its size, or 0 if the chunk is damaged. */
size_t sample_unpack(struct sample_packer *packer, struct cursor *chunk,
		     uint8_t record[PERF_RECORD_MAX_SIZE]);

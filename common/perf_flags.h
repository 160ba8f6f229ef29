#pragma once

/* The flags of perf's attributes, numbered alike on every target. */

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Bits of tw_PerfAttr.flags. */
#define ATTR_DISABLED (UINT64_C(1) << 0)
#define ATTR_INHERIT (UINT64_C(1) << 1)
#define ATTR_PINNED (UINT64_C(1) << 2)
#define ATTR_EXCLUSIVE (UINT64_C(1) << 3)
#define ATTR_EXCLUDE_USER (UINT64_C(1) << 4)
#define ATTR_EXCLUDE_KERNEL (UINT64_C(1) << 5)
#define ATTR_EXCLUDE_HV (UINT64_C(1) << 6)
#define ATTR_EXCLUDE_IDLE (UINT64_C(1) << 7)
#define ATTR_MMAP (UINT64_C(1) << 8)
#define ATTR_COMM (UINT64_C(1) << 9)
#define ATTR_FREQ (UINT64_C(1) << 10)
#define ATTR_ENABLE_ON_EXEC (UINT64_C(1) << 12)
#define ATTR_TASK (UINT64_C(1) << 13)
#define ATTR_WATERMARK (UINT64_C(1) << 14)
#define ATTR_PRECISE_SHIFT 15 /* two bits */
#define ATTR_SAMPLE_ID_ALL (UINT64_C(1) << 18)
#define ATTR_EXCLUDE_HOST (UINT64_C(1) << 19)
#define ATTR_EXCLUDE_GUEST (UINT64_C(1) << 20)
#define ATTR_EXCLUDE_CALLCHAIN_KERNEL (UINT64_C(1) << 21)
#define ATTR_EXCLUDE_CALLCHAIN_USER (UINT64_C(1) << 22)
#define ATTR_MMAP2 (UINT64_C(1) << 23)
#define ATTR_COMM_EXEC (UINT64_C(1) << 24)
#define ATTR_USE_CLOCKID (UINT64_C(1) << 25)
#define ATTR_KSYMBOL (UINT64_C(1) << 29)
#define ATTR_BUILD_ID (UINT64_C(1) << 34)

/* PERF_FORMAT_LOST, which older kernel headers lack. */
#define READ_FORMAT_LOST (UINT64_C(1) << 4)

/*
 * Converts between tw_PerfAttr.flags and the same word of a big-endian perf_event_attr, loaded as
 * a number: bit-fields start from the other end there, while precise_ip keeps its own bit order.
 */
static inline uint64_t perf_flags_mirror(uint64_t flags, bool to_big_endian)
{
	unsigned from = to_big_endian ? ATTR_PRECISE_SHIFT : 62 - ATTR_PRECISE_SHIFT;
	unsigned to = 62 - from;
	uint64_t mirrored = 0;

	for (unsigned bit = 0; bit < 64; bit++)
		mirrored |= (flags >> bit & 1) << (63 - bit);
	return (mirrored & ~(UINT64_C(3) << to)) | (flags >> from & 3) << to;
}

/* What read() returns for an event, or for a group of `events` with its leader counted once. */
static inline size_t perf_read_size(uint64_t format, size_t events)
{
	size_t group = !!(format & PERF_FORMAT_GROUP);
	size_t times = !!(format & PERF_FORMAT_TOTAL_TIME_ENABLED) +
		       !!(format & PERF_FORMAT_TOTAL_TIME_RUNNING);
	size_t each = 1 + !!(format & PERF_FORMAT_ID) + !!(format & READ_FORMAT_LOST);

	return sizeof(uint64_t) * (group + times + (group ? events : 1) * each);
}

#pragma once

/* The framing of perf's records, and the attributes that say what is in them. */

#include "common/cursor.h"
#include "common/perf_flags.h"
#include "common/wire.pb.h"

enum {
	PERF_HEADER_SIZE = 8,
	PERF_BUILD_ID_SIZE = 20,
	PERF_MISC_MMAP_BUILD_ID = 1 << 14,
	PERF_PREFETCH_DISTANCE = 2048,
	/* Types from here on are the perf tool's own, not the kernel's. */
	PERF_FIRST_TOOL_RECORD = 64
};

struct perf_record {
	uint32_t type;
	uint16_t misc;
	bool big_endian;
	struct bytes body; /* after the header */
};

/* Takes one whole record. */
static inline struct perf_record perf_record_over(struct bytes bytes, bool big_endian)
{
	return (struct perf_record){
		.type = load_u32(bytes.data, big_endian),
		.misc = load_u16(bytes.data + 4, big_endian),
		.big_endian = big_endian,
		.body = {bytes.data + PERF_HEADER_SIZE, bytes.size - PERF_HEADER_SIZE},
	};
}

/* Leaves the cursor where it was if no whole record is there. */
static inline bool perf_record_next(struct cursor *records, struct perf_record *record)
{
	if (cursor_left(records) < PERF_HEADER_SIZE)
		return false;
	const uint8_t *header = records->at;
	size_t size = load_u16(header + 6, records->big_endian);

	if (size < PERF_HEADER_SIZE || size > cursor_left(records))
		return false;
	*record = perf_record_over((struct bytes){header, size}, records->big_endian);
	records->at += size;
	/* Each step depends on the last, so without this every one would wait for memory. */
	__builtin_prefetch((const void *)((uintptr_t)header + PERF_PREFETCH_DISTANCE));
	__builtin_prefetch((const void *)((uintptr_t)header + PERF_PREFETCH_DISTANCE + 64));
	return true;
}

/* A perf_event_attr of any size. */
void perf_attr_parse(struct bytes bytes, bool big_endian, tw_PerfAttr *attr);

/* PERF_RECORD_MMAP or MMAP2. */
struct perf_mmap {
	int pid;
	uint64_t start, size, offset;
	uint64_t device, inode;
	struct bytes build_id;
	const char *path;
};

/* PERF_RECORD_FORK and EXIT, or COMM, which has only the first two numbers and the name. */
struct perf_task {
	int pid, tid, parent_pid, parent_tid;
	uint64_t time;
	const char *name;
};

/* These two are false if the record is too short. */
bool perf_mmap_parse(const struct perf_record *record, struct perf_mmap *map);
bool perf_task_parse(const struct perf_record *record, struct perf_task *task);
/* Of PERF_RECORD_LOST or LOST_SAMPLES. */
uint64_t perf_lost_count(const struct perf_record *record);

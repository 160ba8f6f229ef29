/* Where things are in a trace.dat file, and what its options say. */
#pragma once

#include "host/base/buffer.h"
#include "host/layouts/tracedat_file.h"
#include "host/layouts/tracing_data.h"
#include "host/sources/source.h"
#include "host/sources/tracedat/clock.h"

enum {
	MAX_INSTANCES = 1024,
	MIN_PAGE_SIZE = 64,
	MAX_PAGE_SIZE = 8 << 20,
};

/* One CPU's data in one instance. */
struct extent {
	unsigned instance;
	int cpu;
	uint64_t offset, size; /* perhaps past the end of a file that is cut off */
	bool compressed;       /* then a count of chunks comes first */
};

struct instance {
	const char *name, *clock;
	uint32_t page_size;
};

/* One CPU's counters in one instance. */
struct cpu_stats {
	unsigned instance; /* counted in the order of the file */
	int cpu;
	uint64_t read, dropped;
};

struct tracedat {
	const char *name;
	struct bytes file;
	struct tracing_data tracing;
	enum {
		COMPRESSION_NONE,
		COMPRESSION_ZLIB,
		COMPRESSION_ZSTD
	} compression;
	struct ZSTD_DCtx_s *zstd;
	uint32_t cpu_count;
	const char *uname, *clock_name;
	VECTOR(struct instance) instances;
	VECTOR(struct extent) extents;
	VECTOR(struct cpu_stats) stats;
	VECTOR(const char *) stats_names; /* of the instances after the top level */
	struct buffer stats_text;
	struct tracedat_clock clock;
	VECTOR(struct block *) sections; /* decompressed */
	size_t sections_size;
	struct arena arena;
	bool is_text; /* a latency tracer's report, which has no records */
	bool damaged;
	struct error damage; /* the first */
};

/* False if nothing can be read. Otherwise `damaged` says whether something cannot. */
bool tracedat_read_layout(struct tracedat *file, struct error *error);
void tracedat_free(struct tracedat *file);

/* Notes that `what`, at this offset, is cut off or damaged. Returns false. */
bool tracedat_damage(struct tracedat *file, bool cut_off, const char *what, uint64_t offset);
/* To the end of the file; overrun if the offset lies past it. */
struct cursor tracedat_cursor(const struct tracedat *file, uint64_t offset);
/* Reads two sizes and the compressed bytes. NULL if they are damaged or expand past the limit. */
struct block *tracedat_expand(struct tracedat *file, struct cursor *cursor, size_t limit);
/* The options that only describe the recording. */
void tracedat_take_option(struct tracedat *file, unsigned id, struct bytes data);
/* Finds the CPUs' data in a version 7 section whose table, which follows it, is missing. */
void tracedat_salvage(struct tracedat *file, uint64_t section_offset);

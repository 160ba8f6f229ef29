/* Writes tasks and mappings back as perf's records, for exports. */
#pragma once

#include "host/layouts/perf_builder.h"
#include "host/model/record.h"

enum {
	/* The kernel id of the event that the replayed records belong to. */
	REPLAY_TRACKING_ID = 1
};

/*
 * Turns one target's tasks and address spaces back into perf's comm and mmap records, for an
 * export. It gives only what the exported records need, and only when that has changed.
 */
struct replay {
	bool with_maps;
	/* Else a map names its file by a device of 0 and the inode mapped_file.index + 1. */
	bool with_build_ids;
	/* In the order of their first mention. */
	VECTOR(const struct mapped_file *) files;
	struct map tasks, spaces, known_files;
	size_t code_changes; /* how many of the kernel's it has written */
};

/* Adds what must precede the record. `pid` is the process to give its thread. */
void replay_prepare(struct replay *replay, const struct record *record, int pid,
		    struct perf_builder *builder);
void replay_add_kernel_map(struct replay *replay, const struct mapping *mapping,
			   struct perf_builder *builder);
void replay_free(struct replay *replay);

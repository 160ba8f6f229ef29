/*
 * Kernel files in the user's cache, one for each target and kind. They are kept as ready-made
 * frames, so that a short recording need not compress megabytes. Each path may be NULL.
 */
#pragma once

#include "host/capture/session.h"

/* Starts each file of the cache. The stamp stands for the state of the target that it shows. */
struct cache_header {
	uint64_t stamp;
	struct code_range kernel_code;
};

/* NULL if there is no place, or no telling one boot from the next. The caller frees it. */
char *kernel_cache_path(const struct session *session, const char *kind);
/* -1 unless the file is there and has the stamp. */
int kernel_cache_open(struct session *session, const char *path, uint64_t stamp);
/* Adds the file to the recording, under the same conditions. */
bool kernel_cache_record(struct session *session, const char *path, uint64_t stamp);
/* Appends the file itself, under the same conditions. */
bool kernel_cache_read(struct session *session, const char *path, uint64_t stamp,
		       struct buffer *contents);
/* A cache that cannot be written only costs time. */
void kernel_cache_store(const char *path, struct cache_header header, tw_KernelFile_Kind kind,
			struct bytes contents);

/* Adds a file that was just read to the recording. */
void kernel_file_record(struct session *session, tw_KernelFile_Kind kind, struct bytes contents);

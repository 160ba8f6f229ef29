#pragma once

#include "host/images/images.h"

/*
 * Copies of targets' files, under $XDG_CACHE_HOME/tracewire. Each Target.origin has a directory
 * of its own, so that what one target sent never serves another.
 */

/* Larger files are not fetched. */
#define IMAGE_CACHE_MAX_FILE (UINT64_C(4) << 30)

/* Whether to fetch this mapped file. False for one that is not ELF, and for one that is at hand. */
bool image_cache_lacks(const struct image_options *options, const tw_Target *target,
		       const char *path, const tw_FileIdentity *identity);

/* A file on its way into the cache. Nothing of it remains unless it is finished. */
struct cache_entry;

struct cache_entry *cache_entry_begin(const tw_Target *target, const tw_FileIdentity *identity,
				      struct error *error);
/* Fails past the identity's size. */
bool cache_entry_append(struct cache_entry *entry, struct bytes bytes, struct error *error);
/* Fails if the contents do not have the identity. Frees the entry either way. */
bool cache_entry_finish(struct cache_entry *entry, struct error *error);
void cache_entry_abandon(struct cache_entry *entry);

/* Where the file is or would be; NULL if the user has no cache directory. The caller frees it. */
char *image_cache_path(const tw_Target *target, const tw_FileIdentity *identity);

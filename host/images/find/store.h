/* The cache of files that were fetched from targets. */
#pragma once

/*
 * Copies of targets' programs and libraries, under $XDG_DATA_HOME/tracewire/images. They are data,
 * since a target that was updated or lost cannot send them again. Each Target.origin has a
 * directory of its own, so that what one target sent never serves another.
 */

#include "host/images/images.h"

/* Larger files are not fetched. */
#define IMAGE_STORE_MAX_FILE (UINT64_C(4) << 30)

/* Whether to fetch this mapped file. False for one that is not ELF, and for one that is at hand. */
bool image_store_lacks(const struct image_options *options, const tw_Target *target,
		       const char *path, const tw_FileIdentity *identity);
/* Where the copy is, or NULL. It counts as used now. The caller frees the path. */
char *image_store_find(const tw_Target *target, const tw_FileIdentity *identity);
/* "ORIGIN/ID", which names an image within the store. The caller frees it. */
char *image_store_key(const tw_Target *target, const tw_FileIdentity *identity);

/* A file on its way into the store. Nothing of it remains unless it is finished. */
struct store_entry;

/* `path` is the file's on the target. */
struct store_entry *store_entry_begin(const tw_Target *target, const char *path,
				      const tw_FileIdentity *identity, struct error *error);
/* Fails past the identity's size. */
bool store_entry_append(struct store_entry *entry, struct bytes bytes, struct error *error);
/* Fails if the contents do not have the identity. Frees the entry either way. */
bool store_entry_finish(struct store_entry *entry, struct error *error);
void store_entry_abandon(struct store_entry *entry);

struct stored_image {
	const char *key, *id; /* the id is a build-id, or "code-" and a hash */
	const char *file;
	const char *target, *path; /* where it came from; "" if not known */
	uint64_t size;
	uint64_t last_used; /* time of day */
};

struct stored_images {
	VECTOR(struct stored_image) all;
	struct interner texts;
};

bool image_store_list(struct stored_images *images, struct error *error);
void stored_images_free(struct stored_images *images);
bool image_store_remove(const struct stored_image *image, struct error *error);
/* Removes the parts that killed programs left, a day or more ago. */
void image_store_sweep(void);

#include "host/images/find/cache.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "common/elf_identity.h"
#include "host/base/files.h"
#include "host/images/find/search.h"

struct cache_entry {
	tw_FileIdentity identity;
	char *path, *partial_path;
	int fd;
	uint64_t written;
};

char *image_cache_path(const tw_Target *target, const tw_FileIdentity *identity)
{
	AUTO_FREE char *base = user_cache_directory();

	if (!base || !identity_known(identity))
		return NULL;

	AUTO_FREE char *name = identity->build_id.size
				       ? duplicate_text(build_id_text(identity).text)
				       : format_text("code-%016" PRIx64, identity->code_hash);

	return format_text("%s/images/%016" PRIx64 "/%s", base, target->origin, name);
}

/* Frees the path. */
static bool has_identity(char *path, const tw_FileIdentity *identity)
{
	struct elf_file *file = path ? elf_file_open(path) : NULL;
	/* A smaller file is a stripped copy: the target's has names that it lacks. */
	bool same = file && identity_equal(&file->identity, identity) &&
		    file->identity.size >= identity->size;

	elf_file_close(file);
	free(path);
	return same;
}

bool image_cache_lacks(const struct image_options *options, const tw_Target *target,
		       const char *path, const tw_FileIdentity *identity)
{
	if (!identity_known(identity) || identity->size > IMAGE_CACHE_MAX_FILE || path[0] != '/' ||
	    has_identity(image_cache_path(target, identity), identity))
		return false;
	vector_for_each(root, &options->sysroots)
		if (has_identity(path_in_root(*root, path), identity))
			return false;

	/* The user's own programs are copied even from this machine: the next build replaces them.
	 */
	bool installed = starts_with(path, "/usr/") || starts_with(path, "/lib");

	return !(installed && has_identity(duplicate_text(path), identity));
}

static bool create_partial_file(struct cache_entry *entry, struct error *error)
{
	if (!entry->path)
		return fail(error, "there is no cache directory; set XDG_CACHE_HOME");
	if (entry->identity.size > IMAGE_CACHE_MAX_FILE)
		return fail(error,
			    "a file of %" PRIu64 " bytes is too large to fetch; use --sysroot",
			    entry->identity.size);
	if (!make_parent_directories(entry->path, error))
		return fail_within(error, "the cache, which XDG_CACHE_HOME moves");
	entry->partial_path = format_text("%s.part-XXXXXX", entry->path);
	entry->fd = mkostemp(entry->partial_path, O_CLOEXEC);
	return entry->fd >= 0 || fail_errno(error, "cannot create %s", entry->partial_path);
}

struct cache_entry *cache_entry_begin(const tw_Target *target, const tw_FileIdentity *identity,
				      struct error *error)
{
	struct cache_entry *entry = NEW(struct cache_entry);

	entry->identity = *identity;
	entry->path = image_cache_path(target, identity);
	entry->fd = -1;
	if (create_partial_file(entry, error))
		return entry;
	cache_entry_abandon(entry);
	return NULL;
}

bool cache_entry_append(struct cache_entry *entry, struct bytes bytes, struct error *error)
{
	if (bytes.size > entry->identity.size - entry->written)
		return fail(error, "the target sent more than the file's %" PRIu64 " bytes",
			    entry->identity.size);
	for (size_t done = 0; done < bytes.size;) {
		ssize_t count = write(entry->fd, bytes.data + done, bytes.size - done);

		if (count < 0)
			return fail_errno(error, "cannot write %s", entry->partial_path);
		done += (size_t)count;
	}
	entry->written += bytes.size;
	return true;
}

static bool publish(struct cache_entry *entry, struct error *error)
{
	tw_FileIdentity received = {0};

	if (entry->written != entry->identity.size || !elf_identify(entry->fd, &received) ||
	    !identity_equal(&received, &entry->identity))
		return fail(error, "the file changed on the target after it was mapped");
	if (rename(entry->partial_path, entry->path) != 0)
		return fail_errno(error, "cannot create %s", entry->path);
	close_at(&entry->fd);
	return true;
}

bool cache_entry_finish(struct cache_entry *entry, struct error *error)
{
	bool published = publish(entry, error);

	cache_entry_abandon(entry);
	return published;
}

void cache_entry_abandon(struct cache_entry *entry)
{
	if (!entry)
		return;
	if (entry->fd >= 0)
		unlink(entry->partial_path);
	close_at(&entry->fd);
	free(entry->partial_path);
	free(entry->path);
	free(entry);
}

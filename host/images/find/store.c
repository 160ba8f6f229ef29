#include "host/images/find/store.h"

#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "common/elf_identity.h"
#include "host/base/files.h"
#include "host/images/find/search.h"

/* Beside an image: its target's name and its path there, each ending in NUL. */
#define ABOUT_SUFFIX ".about"
#define PARTIAL_SUFFIX ".part-"
#define DAY_IN_SECONDS 86400

enum place {
	PLACE_DATA,
	PLACE_CACHE, /* where releases up to 0.2.0 put images */
	PLACE_COUNT
};

struct store_entry {
	tw_FileIdentity identity;
	char *path, *partial_path;
	struct buffer about;
	int fd;
	uint64_t written;
};

/* NULL if the user has no such directory. */
static char *path_in(enum place place, const char *key)
{
	AUTO_FREE char *base = place == PLACE_DATA ? user_data_directory() : user_cache_directory();

	return base ? format_text("%s/images/%s", base, key) : NULL;
}

/* Every file of the place, whatever its kind. False if one of its directories cannot be read. */
static bool list_files(enum place place, glob_t *files)
{
	AUTO_FREE char *root = path_in(place, "");
	AUTO(buffer_free) struct buffer pattern = {0};

	*files = (glob_t){0};
	if (!root || (access(root, F_OK) != 0 && errno == ENOENT))
		return true;
	for (const char *at = root; *at; at++)
		buffer_printf(&pattern, strchr("*?[\\", *at) ? "\\%c" : "%c", *at);
	buffer_add_text(&pattern, "*/*");
	return glob(buffer_text(&pattern), GLOB_ERR, NULL, files) != GLOB_ABORTED;
}

static const char *key_of(const char *file)
{
	return (const char *)memrchr(file, '/', (size_t)(strrchr(file, '/') - file)) + 1;
}

static bool is_image(const char *file)
{
	return !strchr(key_of(file), '.');
}

/* Links what an earlier release fetched into the store, so that it outlasts the cache. */
static void adopt_cached_images(void)
{
	static bool adopted;

	if (adopted)
		return;
	adopted = true;
	AUTO(globfree) glob_t files;
	struct error unused; /* an image that stays in the cache is found there */

	list_files(PLACE_CACHE, &files);
	for (size_t i = 0; i < files.gl_pathc; i++) {
		AUTO_FREE char *kept = path_in(PLACE_DATA, key_of(files.gl_pathv[i]));

		if (kept && is_image(files.gl_pathv[i]) && access(kept, F_OK) != 0 &&
		    make_parent_directories(kept, &unused))
			(void)!link(files.gl_pathv[i], kept);
	}
}

char *image_store_key(const tw_Target *target, const tw_FileIdentity *identity)
{
	if (identity->build_id.size)
		return format_text("%016" PRIx64 "/%s", target->origin,
				   build_id_text(identity).text);
	return format_text("%016" PRIx64 "/code-%016" PRIx64, target->origin, identity->code_hash);
}

static char *find_in(enum place place, const tw_Target *target, const tw_FileIdentity *identity)
{
	AUTO_FREE char *key = image_store_key(target, identity);
	AUTO_FREE char *file = path_in(place, key);

	adopt_cached_images();
	if (!file || !identity_known(identity) || access(file, F_OK) != 0)
		return NULL;
	utimensat(AT_FDCWD, file, NULL, 0);
	return TAKE(file);
}

char *image_store_find(const tw_Target *target, const tw_FileIdentity *identity)
{
	return find_in(PLACE_DATA, target, identity) ?: find_in(PLACE_CACHE, target, identity);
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

bool image_store_lacks(const struct image_options *options, const tw_Target *target,
		       const char *path, const tw_FileIdentity *identity)
{
	if (!identity_known(identity) || identity->size > IMAGE_STORE_MAX_FILE || path[0] != '/' ||
	    has_identity(find_in(PLACE_DATA, target, identity), identity))
		return false;
	vector_for_each(root, &options->sysroots)
		if (has_identity(path_in_root(*root, path), identity))
			return false;

	/* The user's own programs are copied even from this machine: the next build replaces them.
	 */
	bool installed = starts_with(path, "/usr/") || starts_with(path, "/lib");

	return !(installed && has_identity(duplicate_text(path), identity));
}

static bool create_partial_file(struct store_entry *entry, struct error *error)
{
	if (!entry->path)
		return fail(error, "there is no directory to keep it in; set XDG_DATA_HOME");
	if (entry->identity.size > IMAGE_STORE_MAX_FILE)
		return fail(error,
			    "a file of %" PRIu64 " bytes is too large to fetch; use --sysroot",
			    entry->identity.size);
	if (!make_parent_directories(entry->path, error))
		return fail_within(error, "the image store, which XDG_DATA_HOME moves");
	entry->partial_path = format_text("%s" PARTIAL_SUFFIX "XXXXXX", entry->path);
	entry->fd = mkostemp(entry->partial_path, O_CLOEXEC);
	return entry->fd >= 0 || fail_errno(error, "cannot create %s", entry->partial_path);
}

struct store_entry *store_entry_begin(const tw_Target *target, const char *path,
				      const tw_FileIdentity *identity, struct error *error)
{
	struct store_entry *entry = NEW(struct store_entry);
	AUTO_FREE char *key = image_store_key(target, identity);

	entry->identity = *identity;
	entry->path = path_in(PLACE_DATA, key);
	buffer_printf(&entry->about, "%s%c%s%c", target->name, '\0', path, '\0');
	entry->fd = -1;
	if (create_partial_file(entry, error))
		return entry;
	store_entry_abandon(entry);
	return NULL;
}

bool store_entry_append(struct store_entry *entry, struct bytes bytes, struct error *error)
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

/* Only the list of images reads it, so the image is kept whether or not this works. */
static void write_about(const struct store_entry *entry)
{
	AUTO_FREE char *path = format_text("%s" ABOUT_SUFFIX, entry->path);
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

	if (fd >= 0)
		(void)!write(fd, entry->about.data, entry->about.size);
}

static bool publish(struct store_entry *entry, struct error *error)
{
	tw_FileIdentity received = {0};

	if (entry->written != entry->identity.size || !elf_identify(entry->fd, &received) ||
	    !identity_equal(&received, &entry->identity))
		return fail(error, "the file changed on the target after it was mapped");
	if (rename(entry->partial_path, entry->path) != 0)
		return fail_errno(error, "cannot create %s", entry->path);
	close_at(&entry->fd);
	write_about(entry);
	return true;
}

bool store_entry_finish(struct store_entry *entry, struct error *error)
{
	bool published = publish(entry, error);

	store_entry_abandon(entry);
	return published;
}

void store_entry_abandon(struct store_entry *entry)
{
	if (!entry)
		return;
	if (entry->fd >= 0)
		unlink(entry->partial_path);
	close_at(&entry->fd);
	buffer_free(&entry->about);
	free(entry->partial_path);
	free(entry->path);
	free(entry);
}

static const char *next_text(struct stored_images *images, struct cursor *about)
{
	const char *text = cursor_string(about);

	return intern_text(&images->texts, about->overrun ? "" : text);
}

static void list_image(struct stored_images *images, const char *file)
{
	AUTO_FREE char *about_path = format_text("%s" ABOUT_SUFFIX, file);
	AUTO(buffer_free) struct buffer about = {0};
	struct error unused;
	struct stat status;
	uint64_t number;

	/* An adopted image is in both places. */
	if (!is_image(file) || stat(file, &status) != 0 ||
	    !intern_number(&images->texts, key_of(file), strlen(key_of(file)), &number))
		return;
	read_whole_file(about_path, &about, &unused);
	struct cursor texts = cursor_over(buffer_bytes(&about), false);
	struct stored_image image = {.file = intern_text(&images->texts, file),
				     .size = (uint64_t)status.st_size,
				     .last_used = (uint64_t)status.st_mtime * SECOND};

	image.key = key_of(image.file);
	image.id = strchr(image.key, '/') + 1;
	image.target = next_text(images, &texts);
	image.path = next_text(images, &texts);
	vector_push(&images->all, image);
}

bool image_store_list(struct stored_images *images, struct error *error)
{
	adopt_cached_images();
	for (enum place place = 0; place < PLACE_COUNT; place++) {
		AUTO_FREE char *root = path_in(place, "");
		AUTO(globfree) glob_t files;

		if (!list_files(place, &files))
			return fail_errno(error, "cannot list %s", root);
		for (size_t i = 0; i < files.gl_pathc; i++)
			list_image(images, files.gl_pathv[i]);
	}
	return true;
}

void stored_images_free(struct stored_images *images)
{
	vector_free(&images->all);
	interner_free(&images->texts);
}

bool image_store_remove(const struct stored_image *image, struct error *error)
{
	AUTO_FREE char *about_path = format_text("%s" ABOUT_SUFFIX, image->file);

	for (enum place place = 0; place < PLACE_COUNT; place++) {
		AUTO_FREE char *file = path_in(place, image->key);

		if (file && unlink(file) != 0 && errno != ENOENT)
			return fail_errno(error, "cannot remove %s", file);
	}
	unlink(about_path);
	return true;
}

void image_store_sweep(void)
{
	for (enum place place = 0; place < PLACE_COUNT; place++) {
		AUTO(globfree) glob_t files;
		struct stat status;

		list_files(place, &files);
		for (size_t i = 0; i < files.gl_pathc; i++)
			if (strstr(key_of(files.gl_pathv[i]), PARTIAL_SUFFIX) &&
			    stat(files.gl_pathv[i], &status) == 0 &&
			    time(NULL) - status.st_mtime > DAY_IN_SECONDS)
				unlink(files.gl_pathv[i]);
	}
}

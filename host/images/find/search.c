#include "host/images/find/search.h"

#include <fts.h>
#include <limits.h>
#include <stdio.h>
#include <zlib.h>

#include "host/images/find/debuginfod.h"
#include "host/images/find/store.h"

enum {
	MAX_LINKS = 40,
	MAX_LISTED_FILES = 200000, /* for each directory, which may be / */
	SMALL_DIRECTORY = 500,	   /* files: few enough to open them all */
};

struct listed_file {
	char *path;
	bool always_tried;
};

struct search {
	struct finder *finder;
	const struct wanted_image *wanted;
	struct found_files *found;
	char *directory;
	const char *name;
};

char *path_in_root(const char *root, const char *path)
{
	struct buffer resolved = {0};
	AUTO_FREE char *pending = duplicate_text(path);
	size_t root_size = strlen(root), links = 0;

	buffer_add(&resolved, root, root_size);
	for (char *rest = pending, *part; (part = strsep(&rest, "/"));) {
		size_t parent_size = resolved.size;
		char link[PATH_MAX];

		if (strcmp(part, "..") == 0) {
			while (resolved.size > root_size && resolved.data[--resolved.size] != '/')
				;
		} else if (*part && strcmp(part, ".") != 0) {
			buffer_printf(&resolved, "/%s", part);

			ssize_t size = readlink(buffer_text(&resolved), link, sizeof(link));

			if (size <= 0)
				continue;
			if (++links > MAX_LINKS) {
				resolved.size = root_size;
				break;
			}
			resolved.size = link[0] == '/' ? root_size : parent_size;
			rest = format_text("%.*s/%s", (int)size, link, rest ?: "");
			free(pending);
			pending = rest;
		}
	}
	return buffer_text(&resolved);
}

bool is_this_machine(const tw_Target *target)
{
	char name[HOST_NAME_MAX + 1];

	return gethostname(name, sizeof(name)) == 0 && strcmp(name, target->hostname) == 0;
}

/* .gnu_debuglink holds a file name and then that file's checksum. */
static const char *debug_link(const struct elf_file *binary, uint32_t *checksum)
{
	if (!binary)
		return "";

	struct cursor link =
		cursor_over(elf_section_bytes(binary->elf, ".gnu_debuglink"), binary->big_endian);
	const char *name = cursor_string(&link);

	cursor_skip(&link, 3 - strlen(name) % 4);
	*checksum = cursor_u32(&link);
	return link.overrun ? "" : name;
}

static bool is_linked_debug_file(const struct elf_file *binary, const struct elf_file *file)
{
	uint32_t checksum = 0;

	return *debug_link(binary, &checksum) && !binary->identity.build_id.size &&
	       crc32_z(0, file->contents.data, file->contents.size) == checksum;
}

/* Once a file is accepted on trust, all others must match it. */
static const tw_FileIdentity *known_identity(const struct wanted_image *wanted,
					     const struct found_files *found)
{
	const struct elf_file *first = found->binary ?: found->debug;

	return identity_known(&wanted->identity) || !first ? &wanted->identity : &first->identity;
}

static bool is_wanted(const struct wanted_image *wanted, const struct found_files *found,
		      const struct elf_file *file)
{
	const tw_FileIdentity *identity = known_identity(wanted, found);

	if (!identity_known(identity))
		return !wanted->accept || wanted->accept(wanted->context, file);
	return identity_equal(identity, &file->identity) ||
	       is_linked_debug_file(found->binary, file);
}

static int debug_worth(const struct elf_file *file)
{
	if (!file)
		return 0;
	if (file->has_dwarf)
		return 3;
	if (elf_has_section(file->elf, ".debug_frame"))
		return 2;
	/* The file that dwz makes may hold nothing but strings. */
	return elf_has_section(file->elf, ".symtab") || elf_has_section(file->elf, ".debug_str");
}

static void keep_if_useful(struct found_files *found, struct elf_file *file)
{
	if (!found->binary && file->has_code)
		found->binary = file;
	if (debug_worth(file) > debug_worth(found->debug)) {
		if (found->debug != found->binary)
			elf_file_close(found->debug);
		found->debug = file;
	}
	if (file != found->binary && file != found->debug)
		elf_file_close(file);
}

void found_files_offer(struct found_files *found, const struct wanted_image *wanted,
		       struct elf_file *file)
{
	if (file && is_wanted(wanted, found, file))
		keep_if_useful(found, file);
	else
		elf_file_close(file);
}

void found_files_free(struct found_files *found)
{
	if (found->debug != found->binary)
		elf_file_close(found->debug);
	elf_file_close(found->binary);
	free(found->mismatch);
	buffer_free(&found->searched);
}

static bool lacks_binary(const struct search *search)
{
	return !search->found->binary && !(search->wanted->debug_only && search->found->debug);
}

static bool lacks_dwarf(const struct search *search)
{
	return !search->found->debug || !search->found->debug->has_dwarf;
}

static bool is_done(const struct search *search)
{
	return !lacks_binary(search) && !lacks_dwarf(search);
}

static bool can_verify(const struct search *search)
{
	return identity_known(known_identity(search->wanted, search->found));
}

static void note_place(struct search *search, const char *place)
{
	struct buffer *searched = &search->found->searched;

	buffer_printf(searched, "%s%s", searched->size ? ", " : "", place);
}

static void note_mismatch(struct search *search, const struct elf_file *file)
{
	const tw_FileIdentity *identity = &search->wanted->identity;

	if (search->found->mismatch)
		return;
	if (identity->build_id.size)
		search->found->mismatch = format_text(
			"%s is from a different build and was not used: its build-id is %s, and the target's is %s",
			file->path,
			file->identity.build_id.size ? build_id_text(&file->identity).text
						     : "missing",
			build_id_text(identity).text);
	else
		search->found->mismatch = format_text(
			"%s is from a different build and was not used: its code differs from the target's",
			file->path);
}

/* `claimed`: the user's directories put it forward as this image, so say if it is not. */
static void try_path(struct search *search, const char *path, bool claimed)
{
	struct elf_file *file = is_done(search) ? NULL : elf_file_open(path);

	if (file && is_wanted(search->wanted, search->found, file)) {
		keep_if_useful(search->found, file);
		return;
	}
	if (file && claimed)
		note_mismatch(search, file);
	elf_file_close(file);
}

/* Frees the path. The root of this machine is "". */
static void try_in_root(struct search *search, const char *root, char *path, bool claimed)
{
	if (!is_done(search)) {
		AUTO_FREE char *resolved = *root ? path_in_root(root, path) : NULL;

		try_path(search, resolved ?: path, claimed);
	}
	free(path);
}

static void try_build_id(struct search *search, const char *root, const char *directory,
			 const char *suffix)
{
	struct build_id_text id = build_id_text(known_identity(search->wanted, search->found));

	if (id.text[0])
		try_in_root(search, root,
			    format_text("%s/.build-id/%.2s/%s%s", directory, id.text, id.text + 2,
					suffix),
			    false);
}

static void try_debug_files(struct search *search, const char *root)
{
	uint32_t checksum;
	const char *link = debug_link(search->found->binary, &checksum);
	AUTO_FREE char *suffixed = format_text("%s.debug", search->name);
	const char *names[] = {link, suffixed, search->name};
	/* Beside the file; Yocto's; Debian's and Fedora's, also under a merged /usr. */
	static const char *const layouts[][2] = {
		{"", ""}, {"", "/.debug"}, {"/usr/lib/debug", ""}, {"/usr/lib/debug/usr", ""}};

	if (!can_verify(search))
		return;
	try_build_id(search, root, "/usr/lib/debug", ".debug");
	try_build_id(search, root, "", ".debug");
	try_build_id(search, root, "", "");
	for (size_t i = 0; search->directory && i < ARRAY_SIZE(names); i++)
		for (size_t j = 0; *names[i] && j < ARRAY_SIZE(layouts); j++)
			try_in_root(search, root,
				    format_text("%s%s%s/%s", layouts[j][0], search->directory,
						layouts[j][1], names[i]),
				    false);
}

static void try_root(struct search *search, const char *root)
{
	const struct wanted_image *wanted = search->wanted;

	if (search->directory) {
		try_in_root(search, root, duplicate_text(wanted->path), *root);
		if (lacks_binary(search) && starts_with(wanted->path, "/usr/"))
			try_in_root(search, root, duplicate_text(wanted->path + strlen("/usr")),
				    *root);
		else if (lacks_binary(search))
			try_in_root(search, root, format_text("/usr%s", wanted->path), *root);
	}
	for (const char *const *path = wanted->usual_paths; path && *path; path++)
		try_in_root(search, root, duplicate_text(*path), *root);
	try_debug_files(search, root);
}

static void list_directory(struct finder *finder, const char *directory, bool holds_debug_files)
{
	char *roots[] = {(char *)directory, NULL};
	FTS *walk = fts_open(
		roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_NOSTAT | FTS_XDEV, NULL);
	size_t first = finder->listing.count;

	if (!walk)
		return;
	for (FTSENT *entry;
	     finder->listing.count - first < MAX_LISTED_FILES && (entry = fts_read(walk));)
		if (entry->fts_info != FTS_D && entry->fts_info != FTS_DP)
			vector_push(&finder->listing,
				    (struct listed_file){duplicate_text(entry->fts_path), false});
	fts_close(walk);
	if (holds_debug_files && finder->listing.count - first <= SMALL_DIRECTORY)
		for (size_t i = first; i < finder->listing.count; i++)
			finder->listing.items[i].always_tried = true;
}

/* The kernel spells a module's dashes as underscores. */
static bool name_starts_with(const char *name, const char *start)
{
	for (; *start; name++, start++)
		if (*name != *start && !(*name == '-' && *start == '_'))
			return false;
	return true;
}

/* Anywhere under the user's directories, such as in a build tree. */
static void try_listing(struct search *search)
{
	struct finder *finder = search->finder;

	if (!can_verify(search) ||
	    !(lacks_binary(search) || (lacks_dwarf(search) && finder->options->debug_dirs.count)))
		return;
	if (!finder->listed) {
		vector_for_each(directory, &finder->options->sysroots)
			list_directory(finder, *directory, false);
		vector_for_each(directory, &finder->options->debug_dirs)
			list_directory(finder, *directory, true);
		finder->listed = true;
	}
	vector_for_each(file, &finder->listing)
		if (file->always_tried || name_starts_with(basename(file->path), search->name))
			try_path(search, file->path, false);
}

static void try_user_directories(struct search *search)
{
	const struct image_options *options = search->finder->options;

	vector_for_each(root, &options->sysroots) {
		try_root(search, *root);
		note_place(search, *root);
	}
	vector_for_each(directory, &options->debug_dirs) {
		try_root(search, *directory);
		if (!can_verify(search))
			try_in_root(search, *directory, duplicate_text(search->name), false);
		note_place(search, *directory);
	}
}

static void try_caches(struct search *search)
{
	const struct wanted_image *wanted = search->wanted;
	AUTO_FREE char *fetched = image_store_find(wanted->target, &wanted->identity);
	static const char *const perf_names[] = {"/elf", "/debug", "/vdso"};

	if (fetched)
		try_path(search, fetched, false);
	note_place(search, "the fetched images");
	for (size_t i = 0; getenv("HOME") && i < ARRAY_SIZE(perf_names); i++) {
		AUTO_FREE char *perf_cache = format_text("%s/.debug", getenv("HOME"));

		try_build_id(search, "", perf_cache, perf_names[i]);
	}
}

static void try_debuginfod(struct search *search)
{
	const tw_FileIdentity *identity = known_identity(search->wanted, search->found);
	struct finder *finder = search->finder;

	if (is_done(search) || !identity->build_id.size || finder->options->offline ||
	    !(finder->debuginfod = finder->debuginfod ?: debuginfod_connect()))
		return;
	note_place(search, "debuginfod");
	if (lacks_dwarf(search)) {
		AUTO_FREE char *path = debuginfod_fetch(finder->debuginfod, identity, true);

		if (path)
			try_path(search, path, false);
	}
	if (lacks_binary(search) && !search->wanted->debug_only) {
		AUTO_FREE char *path = debuginfod_fetch(finder->debuginfod, identity, false);

		if (path)
			try_path(search, path, false);
	}
}

void finder_search(struct finder *finder, const struct wanted_image *wanted,
		   struct found_files *found)
{
	const char *slash = wanted->path[0] == '/' ? strrchr(wanted->path, '/') : NULL;
	AUTO_FREE char *directory = slash ? duplicate(wanted->path, slash - wanted->path) : NULL;
	struct search search = {finder, wanted, found, directory,
				slash ? slash + 1 : wanted->name ?: wanted->path};

	found->searched.size = 0;
	try_user_directories(&search);
	try_caches(&search);
	if (can_verify(&search) || is_this_machine(wanted->target)) {
		try_root(&search, "");
		note_place(&search, "this machine's own files");
	}
	/* Only now may the binary, and so its debug link, be known. */
	vector_for_each(root, &finder->options->sysroots)
		try_debug_files(&search, *root);
	try_listing(&search);
	try_debuginfod(&search);
}

struct elf_file *find_local_binary(const struct image_options *options, const tw_Target *target,
				   const char *path, const tw_FileIdentity *identity)
{
	struct image_options offline = *options;
	struct finder finder = {.options = &offline};
	struct wanted_image wanted = {target, path, .identity = *identity};
	struct found_files files = {0};

	offline.offline = true;
	finder_search(&finder, &wanted, &files);
	finder_free(&finder);

	struct elf_file *copy = TAKE(files.binary);

	if (files.debug == copy)
		files.debug = NULL;
	found_files_free(&files);
	/* A smaller file was stripped of symbols that the target's has. */
	if (copy && copy->identity.size < identity->size)
		elf_file_close(TAKE(copy));
	return copy;
}

struct elf_file *finder_shared_dwarf(struct finder *finder, const struct elf_file *debug,
				     bool *needed)
{
	static const tw_Target no_target;
	struct cursor link = cursor_over(elf_section_bytes(debug->elf, ".gnu_debugaltlink"), false);
	const char *name = cursor_string(&link);

	*needed = !link.overrun && cursor_left(&link);
	if (!*needed)
		return NULL;

	/* A relative name starts at the debug file, not at a .build-id link to it. */
	AUTO_FREE char *real = realpath(debug->path, NULL);
	AUTO_FREE char *beside =
		real ? format_text("%.*s/%s", (int)(strrchr(real, '/') - real), real, name) : NULL;
	struct wanted_image wanted = {
		.target = &no_target,
		.path = name[0] == '/' || !beside ? name : beside,
		.debug_only = true,
	};
	struct found_files found = {0};

	identity_set_build_id(&wanted.identity, cursor_bytes(&link, cursor_left(&link)));
	finder_search(finder, &wanted, &found);

	struct elf_file *shared = TAKE(found.debug);

	if (found.binary == shared)
		found.binary = NULL;
	found_files_free(&found);
	return shared;
}

void finder_free(struct finder *finder)
{
	vector_for_each(file, &finder->listing)
		free(file->path);
	vector_free(&finder->listing);
	debuginfod_disconnect(finder->debuginfod);
}

#include "host/cli/target_images.h"

#include <inttypes.h>

#include "host/base/terminal.h"
#include "host/base/text.h"
#include "host/capture/query.h"
#include "host/images/find/cache.h"
#include "host/images/probe/probe.h"

static bool read_file(void *session, const char *path, struct buffer *contents, struct error *error)
{
	return session_read(session, tw_Query_Root_ROOT_FILES, path, contents, error);
}

static bool list_directory(void *session, const char *path, struct buffer *names,
			   struct error *error)
{
	return session_list(session, tw_Query_Root_ROOT_FILES, path, names, error);
}

static bool identify_file(void *session, const char *path, tw_FileIdentity *identity,
			  struct buffer *real_path, struct error *error)
{
	tw_Query query = {.kind = tw_Query_Kind_IDENTIFY};
	struct answer answer;

	if (!COPY_TEXT(query.path, path))
		return fail(error, "the path '%.80s...' is too long", path);
	if (!session_ask(session, &query, &answer, error))
		return false;
	*identity = answer.about.file;
	buffer_add(real_path, answer.data.data, answer.data.size);
	buffer_free(&answer.data);
	return true;
}

static bool resolve_probe(void *images, struct session *session, const struct event_spec *probe,
			  const char *program, struct buffer *location, struct error *error)
{
	const struct target_files files = {read_file, list_directory, identify_file, session};
	const struct probe_request request = {.target = &session->target,
					      .files = &files,
					      .images = images,
					      .object = probe->object,
					      .symbol = probe->symbol,
					      .program = program};
	struct probe_site site;

	if (!session->capture)
		return fail_usage(error, "a uprobe needs a look at the target, so name it with -t");
	if (!session_has_feature(session, tw_Feature_FEATURE_SERVE_FILES))
		return fail(error, "a uprobe needs an agent that is built with SERVE_FILES");
	if (!probe_resolve(&request, &site, error))
		return false;
	AUTO_FREE char *path = site.path;

	if (strpbrk(path, " \t\n"))
		return fail(error,
			    "the kernel cannot probe '%s', since its path has a space; rename it",
			    path);
	buffer_printf(location, "%s:0x%" PRIx64, path, site.offset);
	return true;
}

struct probe_resolver target_probe_resolver(struct image_options *images)
{
	return (struct probe_resolver){resolve_probe, images};
}

struct download {
	struct cache_entry *entry;
	const char *path;
	uint64_t done, size;
};

static bool store_part(void *context, struct bytes part, struct error *error)
{
	struct download *download = context;

	download->done += part.size;
	progress_show(download->path, download->done, download->size);
	return cache_entry_append(download->entry, part, error);
}

/* Takes a copy of the file's entry, which a later one may replace meanwhile. */
static bool fetch(struct session *session, tw_MappedFile file, const char *path,
		  struct error *error)
{
	const tw_FileIdentity *identity = &file.identity;
	const tw_Query query = {.kind = tw_Query_Kind_READ,
				.root = tw_Query_Root_ROOT_MAPPED_FILE,
				.mapped_file = file.index};
	struct download download = {.entry = cache_entry_begin(&session->target, identity, error),
				    .path = path,
				    .size = identity->size};

	if (!download.entry)
		return false;
	if (session_stream(session, &query, store_part, &download, error))
		return cache_entry_finish(download.entry, error);
	cache_entry_abandon(download.entry);
	return false;
}

/* Unlike a mapping's own identity, it has the file's size. */
static const tw_MappedFile *servable_file(const struct session *session,
					  const tw_FileIdentity *identity)
{
	if (!session_has_feature(session, tw_Feature_FEATURE_SERVE_FILES))
		return NULL;
	return session_mapped_file(session, identity);
}

bool target_image_is_wanted(const struct session *session, const struct image_options *images,
			    const struct mapped_file *file)
{
	const tw_MappedFile *announced = servable_file(session, &file->identity);

	return announced &&
	       image_cache_lacks(images, &session->target, file->path, &announced->identity);
}

bool target_image_fetch(struct session *session, const char *path, const tw_FileIdentity *identity)
{
	const tw_MappedFile *announced = servable_file(session, identity);
	struct error cause;

	if (!announced)
		return false;
	bool fetched = fetch(session, *announced, path, &cause);

	progress_erase();
	/* Reading the recording names each image that is missing. */
	if (!fetched && cause.code != ENOTCONN)
		warn_user("%s: cannot fetch %s: %s; --sysroot can supply it", session->name, path,
			  cause.text);
	return fetched;
}

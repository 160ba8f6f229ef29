#include "host/cli/target_images.h"

#include "host/base/strings.h"
#include "host/base/terminal.h"
#include "host/base/text.h"
#include "host/capture/kernel_files.h"
#include "host/capture/link_rate.h"
#include "host/capture/query.h"
#include "host/capture/transfers.h"
#include "host/images/find/search.h"
#include "host/images/find/store.h"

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

static bool read_kernel_symbols(void *session, struct buffer *text, struct error *error)
{
	return kernel_files_read_symbols(session, text, error);
}

struct prober *target_prober_new(struct session *session, const struct image_options *images,
				 const char *program)
{
	return prober_new(&(struct probe_target){
		&session->target,
		{read_file, list_directory, identify_file, read_kernel_symbols, session},
		images,
		program});
}

bool target_can_probe(const struct session *session, const struct probe_request *request,
		      struct error *error)
{
	return !request->object || session_has_feature(session, tw_Feature_FEATURE_SERVE_FILES) ||
	       fail(error, "a uprobe needs an agent that is built with SERVE_FILES");
}

static bool has_counterpart(const struct probe_batch *batch, const struct event_spec *probe)
{
	for (const struct event_spec *other = batch->specs; other < batch->specs + batch->count;
	     other++)
		if (other->symbol && other->kind == probe->kind &&
		    other->on_return != probe->on_return &&
		    strcmp(other->symbol, probe->symbol) == 0 &&
		    strcmp(other->object ?: "", probe->object ?: "") == 0)
			return true;
	return false;
}

static bool resolve_probe(struct prober *prober, const struct probe_batch *batch,
			  struct event_spec *spec, struct error *error)
{
	const struct probe_request request = {.object = spec->object,
					      .place = spec->symbol,
					      .arguments =
						      batch->counts_only ? NULL : spec->arguments,
					      .is_static = spec->is_static,
					      .ignores_source = spec->ignores_source,
					      .on_return = spec->on_return,
					      .has_return = has_counterpart(batch, spec)};
	probe_definitions found = {0};
	bool placed = target_can_probe(batch->session, &request, error) &&
		      probe_resolve(prober, &request, &found, error);

	vector_for_each(definition, &found) {
		definition->stem = arena_printf(batch->arena, "%s", definition->stem);
		definition->text = arena_printf(batch->arena, "%s", definition->text);
	}
	if (placed) {
		spec->definitions =
			arena_copy(batch->arena, found.items, found.count * sizeof(*found.items));
		spec->definition_count = found.count;
	}
	vector_free(&found);
	return placed || fail_within(error, "%s", spec->text);
}

static bool resolve_probes(void *images, const struct probe_batch *batch, struct error *error)
{
	struct prober *prober = target_prober_new(batch->session, images, batch->program);
	bool placed = true;

	for (struct event_spec *spec = batch->specs; placed && spec < batch->specs + batch->count;
	     spec++)
		if (spec->symbol && !spec->definitions)
			placed = resolve_probe(prober, batch, spec, error);
	prober_free(prober);
	return placed;
}

struct probe_resolver target_probe_resolver(struct image_options *images)
{
	return (struct probe_resolver){resolve_probes, images};
}

struct download {
	struct session *session;
	struct store_entry *entry; /* NULL until the first part, since many may be waiting */
	char *path;
	tw_FileIdentity identity;
	uint64_t done;
};

static void announce(const struct download *download)
{
	AUTO(buffer_free) struct buffer what = {0};

	buffer_printf(&what, "%s (", download->path);
	text_add_size(&what, download->identity.size);
	buffer_add_char(&what, ')');
	session_announce_fetch(download->session, buffer_text(&what),
			       ", once; --sysroot can supply it");
}

static bool store_part(void *context, const struct answer *answer, struct error *error)
{
	struct download *download = context;
	const struct session *session = download->session;

	if (!download->entry && answer->about.more)
		announce(download);
	if (!download->entry)
		download->entry = store_entry_begin(&session->target, download->path,
						    &download->identity, error);
	download->done += answer->data.size;
	/* While it records, `record` has a status line of its own. */
	if (!session->capture->sink.recorder || !capture_is_running(session->capture))
		progress_show(download->path, download->done, download->identity.size);
	return download->entry &&
	       store_entry_append(download->entry, buffer_bytes(&answer->data), error);
}

static void end_download(void *context, const struct error *failure)
{
	AUTO_FREE struct download *download = context;
	struct error cause;

	if (failure)
		store_entry_abandon(download->entry);
	else if (!store_entry_finish(download->entry, &cause))
		failure = &cause;
	progress_erase();
	/* Reading the recording names each image that is missing. */
	if (failure && failure->code != ENOTCONN)
		warn_user("%s: cannot fetch %s: %s; --sysroot can supply it",
			  download->session->name, download->path, failure->text);
	free(download->path);
}

/* Unlike a mapping's own identity, it has the file's size. */
static const tw_MappedFile *servable_file(const struct session *session,
					  const tw_FileIdentity *identity)
{
	if (!session_has_feature(session, tw_Feature_FEATURE_SERVE_FILES))
		return NULL;
	return announced_files_find(&session->files, identity);
}

bool target_image_is_wanted(const struct session *session, const struct image_options *images,
			    const struct mapped_file *file)
{
	const tw_MappedFile *announced = servable_file(session, &file->identity);

	if (!announced ||
	    !image_store_lacks(images, &session->target, file->path, &announced->identity))
		return false;
	/* Without a recording that must outlast it, a copy anywhere on this machine will do. */
	struct elf_file *copy = session->capture->sink.recorder
					? NULL
					: find_local_binary(images, &session->target, file->path,
							    &announced->identity);
	bool wanted = !copy;

	elf_file_close(copy);
	return wanted;
}

void target_image_fetch(struct session *session, const char *path, const tw_FileIdentity *identity)
{
	const tw_MappedFile *announced = servable_file(session, identity);
	struct download *download = NEW(struct download);

	*download = (struct download){
		.session = session, .path = duplicate_text(path), .identity = announced->identity};
	session_start_transfer(session,
			       &(struct transfer){.query = {.kind = tw_Query_Kind_READ,
							    .root = tw_Query_Root_ROOT_MAPPED_FILE,
							    .mapped_file = announced->index},
						  .whole = true,
						  .take = store_part,
						  .end = end_download,
						  .context = download});
}

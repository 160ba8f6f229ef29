/* `tracewire images`: lists or prunes the programs fetched from targets. */
#include <fnmatch.h>

#include "host/base/json.h"
#include "host/base/output.h"
#include "host/base/strings.h"
#include "host/cli/command.h"
#include "host/cli/options/options.h"
#include "host/images/find/store.h"
#include "host/sources/source.h"
#include "host/views/table.h"

struct settings {
	const char *match;
	uint64_t unused_for;
	bool except, prune, jsonl;
	struct interner spared; /* the keys of the images that the recordings map */
};

static const struct option_row rows[] = {
	{"match", 0, "GLOB", "only those whose target, path or build-id matches", option_text,
	 offsetof(struct settings, match)},
	{"unused-for", 0, "TIME", "only those that no command has needed for this long",
	 option_duration, offsetof(struct settings, unused_for)},
	{"except", 0, NULL, "only those that none of the recordings FILE... maps", option_flag,
	 offsetof(struct settings, except)},
	{"prune", 0, NULL, "delete them", option_flag, offsetof(struct settings, prune)},
	{"format", 0, "FORMAT", "text or jsonl", option_jsonl, offsetof(struct settings, jsonl)},
	{0},
};

/* Fails unless the whole recording could be read, since any part may map a file. */
static bool spare_images_of(struct interner *spared, const char *path, struct error *error)
{
	struct source *source = source_open(path, error);
	enum source_status status = SOURCE_FAILED;
	struct map targets = {0};
	struct piece piece;

	while (source && (status = source_next(source, &piece, error)) == SOURCE_PIECE) {
		unsigned body = piece.kind == PIECE_MESSAGE ? piece.message->which_body : 0;
		const tw_Target *target = map_get(&targets, piece.target);

		if (body == tw_Message_target_tag && !target) {
			map_put(&targets, piece.target,
				duplicate(&piece.message->target, sizeof(*target)));
		} else if (body == tw_Message_mapped_file_tag && target) {
			AUTO_FREE char *key =
				image_store_key(target, &piece.message->mapped_file.identity);

			intern_text(spared, key);
		}
	}
	map_free(&targets, free);
	if (source)
		source_close(source);
	return status == SOURCE_END;
}

static bool is_chosen(struct settings *settings, const struct stored_image *image)
{
	const char *names[] = {image->target, image->path, image->id};
	bool matches = !settings->match;
	uint64_t now = clock_read(CLOCK_REALTIME), number;

	for (size_t i = 0; !matches && i < ARRAY_SIZE(names); i++)
		matches = fnmatch(settings->match, names[i], FNM_CASEFOLD) == 0;
	return matches && now - MIN(image->last_used, now) >= settings->unused_for &&
	       intern_number(&settings->spared, image->key, strlen(image->key), &number);
}

static void add_json(struct buffer *out, const struct stored_image *image)
{
	json_open_line(out, "image");
	json_string(out, "id", image->id);
	if (*image->target)
		json_string(out, "target", image->target);
	if (*image->path)
		json_string(out, "path", image->path);
	json_unsigned(out, "size", image->size);
	json_unsigned(out, "last_used", image->last_used);
	json_string(out, "file", image->file);
	json_close_line(out);
}

static const struct column columns[] = {
	{"LAST USED", .width = 10, .left = true, .gap = 2},
	{"SIZE", .width = 10, .gap = 2},
	{"BUILD-ID", .width = 12, .left = true, .gap = 2},
	{"TARGET", .width = 16, .left = true, .gap = 2},
	{"PATH", .left = true},
};

static void add_row(struct buffer *out, const struct stored_image *image)
{
	struct table table = TABLE(out, columns, 0);
	AUTO(buffer_free) struct buffer id = {0};
	time_t seconds = (time_t)(image->last_used / SECOND);
	char day[sizeof("2000-01-01")];
	struct tm local;

	if (!localtime_r(&seconds, &local) || !strftime(day, sizeof(day), "%F", &local))
		COPY_TEXT(day, "?");
	table_text(&table, day);
	text_add_size(table_open_cell(&table), image->size);
	table_close_cell(&table);
	text_add_printable_string(&id, image->id);
	table_printf(&table, "%.12s", buffer_text(&id));
	table_text(&table, *image->target ? image->target : "?");
	table_text(&table, *image->path ? image->path : "?");
	table_end_row(&table);
}

static bool show_images(struct settings *settings, struct buffer *out, struct error *error)
{
	AUTO(stored_images_free) struct stored_images images = {0};
	AUTO(buffer_free) struct buffer total = {0};
	uint64_t size = 0;
	size_t count = 0;

	if (!image_store_list(&images, error))
		return false;
	vector_for_each(image, &images.all) {
		if (!is_chosen(settings, image))
			continue;
		if (settings->prune && !image_store_remove(image, error))
			return false;
		if (!count++ && !settings->jsonl)
			table_print_headings(&TABLE(out, columns, 0), false, STYLE_PLAIN);
		(settings->jsonl ? add_json : add_row)(out, image);
		size += image->size;
	}
	text_add_size(&total, size);
	warn_user("%s%zu of %zu fetched images, %s", settings->prune ? "deleted " : "", count,
		  images.all.count, buffer_text(&total));
	return true;
}

static bool list_or_prune(struct settings *settings, const struct operands *files,
			  struct error *error)
{
	struct output output;
	struct error later;

	if (settings->except != (files->count > 0))
		return fail_usage(error,
				  "name the recordings after --except, as in --except *.twr");
	if (settings->prune && !settings->match && !settings->unused_for && !settings->except)
		return fail_usage(
			error,
			"--prune needs --unused-for, --except or --match; --match '*' deletes all");
	for (int i = 0; i < files->count; i++)
		if (!spare_images_of(&settings->spared, files->words[i], error))
			return false;
	if (!output_open(&output, NULL, error))
		return false;
	if (settings->prune)
		image_store_sweep();
	bool good = show_images(settings, &output.buffer, error);

	return output_close(&output, good ? error : &later) && good;
}

static int run(int argc, char **argv, struct error *error)
{
	struct settings settings = {0};
	const struct usage usage = {
		.synopsis = "tracewire images [OPTION...] [--except FILE...]",
		.description =
			"Lists or deletes the programs and libraries that were fetched from targets.\n"
			"Recordings need them for their names and stacks.",
		.examples = "  tracewire images\n"
			    "  tracewire images --prune --unused-for 90d\n"
			    "  tracewire images --prune --except *.twr\n",
		.tables = (const struct option_table[]){{"Options", rows, &settings}, {0}},
	};
	struct operands files;
	bool good = options_parse(&usage, argc, argv, &files, error) &&
		    list_or_prune(&settings, &files, error);

	interner_free(&settings.spared);
	return good ? 0 : exit_status_of(error);
}

const struct command command_images = {"images", "List or prune the programs fetched from targets",
				       run};

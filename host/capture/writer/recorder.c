#include "host/capture/writer/recorder.h"

#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/stat.h>

#include "common/jit_code.h"
#include "host/base/overwrite.h"
#include "host/capture/request/request.h"
#include "host/capture/writer/preamble.h"
#include "host/layouts/messages.h"
#include "host/layouts/twr_writer.h"

/* The names that a file's last records need may come a little after them. */
#define WAIT_FOR_NAMES SECOND

struct recording_file {
	unsigned number;
	char *path;
	struct output output;
	struct twr_writer *writer;
	uint64_t opened, data_size;
	uint64_t left; /* when a target last moved on from it */
};

/* Each target moves on to the next file at a key frame of its own, or after a window. */
struct target_place {
	unsigned file;
	bool window_ended, finished;
	uint64_t mark;
	tw_Started started;
	tw_ClockSample clock;
	VECTOR(tw_WallClock) wall_readings; /* since `started` */
};

struct recorder {
	const struct capture_options *options;
	VECTOR(struct recording_file *) files; /* those that are open, oldest first */
	VECTOR(struct target_place) targets;
	unsigned newest;
	struct preamble *preamble; /* only for a series */
	struct buffer scratch;
	uint64_t bytes;
	struct error error;
};

bool recorder_makes_series(const struct capture_options *options)
{
	return options->rotate_size || options->rotate_time || options->trigger_count > 1;
}

static char *path_of(const struct capture_options *options, unsigned number)
{
	const char *path = options->path;
	size_t stem = strlen(path);

	if (!recorder_makes_series(options))
		return duplicate_text(path);
	if (stem > strlen(".twr") && strcmp(path + stem - strlen(".twr"), ".twr") == 0)
		stem -= strlen(".twr");
	return format_text("%.*s.%04u%s", (int)stem, path, number, path + stem);
}

/* Written in place: a pipe, a device, or a link such as /dev/stdout, which must not be renamed. */
static bool is_special(const char *path)
{
	struct stat status;
	bool of_system = starts_with(path, "/dev/") || starts_with(path, "/proc/");

	return (of_system ? lstat(path, &status) : stat(path, &status)) == 0 &&
	       !S_ISREG(status.st_mode);
}

/* What is at `path` moves to PATH.old, so both are given up. */
static bool check_both_names(const char *path, struct error *error)
{
	AUTO_FREE char *old = format_text("%s.old", path);

	return check_overwrite(path, error) && check_overwrite(old, error);
}

bool recorder_check(const struct capture_options *options, struct error *error)
{
	const char *path = options->path;
	AUTO_FREE char *copy = duplicate_text(path);
	bool to_stdout = strcmp(path, "-") == 0;
	struct stat status;

	if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
		return fail_usage(error, "-o %s: that is a directory; name a file", path);
	if (recorder_makes_series(options) && (to_stdout || is_special(path)))
		return fail_usage(error, "-o %s cannot hold a series of files; name a file", path);
	if (to_stdout)
		return !isatty(STDOUT_FILENO) ||
		       fail_usage(error,
				  "-o - would write a recording to the terminal; redirect it");
	if (!*path || access(is_special(path) ? path : dirname(copy), W_OK) != 0)
		return fail_errno(error, "cannot create '%s'", path);
	AUTO_FREE char *first = path_of(options, 1);

	return check_both_names(first, error);
}

static bool create(struct output *output, const char *path, struct error *error)
{
	*output = (struct output){.fd = STDOUT_FILENO};
	if (strcmp(path, "-") == 0)
		return output_make_private(output, error);
	if (!check_both_names(path, error))
		return false;
	AUTO_FREE char *old = format_text("%s.old", path);

	if (!is_special(path) && rename(path, old) != 0 && errno != ENOENT)
		return fail_errno(error, "cannot rename %s to %s", path, old);
	output->path = path;
	output->created = !is_special(path);
	/* Private, since stacks hold whatever the programs had in their variables. */
	output->fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	return output->fd >= 0 ? output_make_private(output, error)
			       : fail_errno(error, "cannot create %s", path);
}

static void remove_expired(const struct recorder *recorder)
{
	unsigned keep = recorder->options->keep_files;

	if (!keep || recorder->newest <= keep)
		return;
	AUTO_FREE char *path = path_of(recorder->options, recorder->newest - keep);

	unlink(path);
}

static bool open_next_file(struct recorder *recorder)
{
	AUTO_FREE struct recording_file *file = NEW(struct recording_file);
	AUTO_FREE char *path = path_of(recorder->options, recorder->newest + 1);
	AUTO(buffer_free) struct buffer first = {0};

	if (!create(&file->output, path, &recorder->error))
		return false;
	file->path = TAKE(path);
	file->number = ++recorder->newest;
	file->opened = clock_now();
	file->writer = twr_writer_new(&file->output);
	request_add_recording(&first, recorder->options);
	twr_write_frame(file->writer,
			&(struct frame){.kind = FRAME_METADATA, .payload = buffer_bytes(&first)});
	bool copied = !recorder->preamble ||
		      preamble_write(recorder->preamble, file->writer, &recorder->error);

	vector_push(&recorder->files, TAKE(file));
	remove_expired(recorder);
	return copied;
}

struct recorder *recorder_open(const struct capture_options *options, struct error *error)
{
	struct recorder *recorder = NEW(struct recorder);

	recorder->options = options;
	if (recorder_makes_series(options))
		recorder->preamble = preamble_new(options->path, &recorder->error);
	if (!recorder->error.text[0] && open_next_file(recorder))
		return recorder;
	*error = recorder->error;
	recorder_free(recorder);
	return NULL;
}

static void note_write_failure(struct recorder *recorder, const struct recording_file *file)
{
	int code = file->output.failure;

	if (!code || recorder->error.text[0])
		return;
	fail(&recorder->error,
	     "cannot write %s: %s; recording stopped, and what was written opens%s", file->path,
	     strerror(code),
	     code == ENOSPC || code == EDQUOT ? ". Free some space, or use --rotate with --keep"
					      : "");
}

static void close_oldest(struct recorder *recorder)
{
	struct recording_file *file = recorder->files.items[0];
	struct error unused;

	twr_writer_finish(file->writer);
	output_close(&file->output, &unused);
	note_write_failure(recorder, file);
	recorder->bytes += file->output.written;
	free(file->path);
	free(file);
	memmove(recorder->files.items, recorder->files.items + 1,
		--recorder->files.count * sizeof(struct recording_file *));
}

void recorder_close_finished(struct recorder *recorder)
{
	unsigned oldest_used = recorder->newest;

	vector_for_each(place, &recorder->targets)
		if (!place->finished)
			oldest_used = MIN(oldest_used, place->file);
	while (recorder->files.items[0]->number < oldest_used &&
	       clock_now() - recorder->files.items[0]->left >= WAIT_FOR_NAMES)
		close_oldest(recorder);
}

static struct recording_file *file_of(const struct recorder *recorder,
				      const struct target_place *place)
{
	unsigned oldest = recorder->files.items[0]->number;

	return recorder->files.items[MAX(place->file, oldest) - oldest];
}

static void write_message(struct recording_file *file, unsigned target, tw_Message *message)
{
	AUTO(buffer_free) struct buffer payload = {0};

	buffer_add_message(&payload, message, NO_BYTES);
	twr_write_frame(file->writer, &(struct frame){.kind = FRAME_METADATA,
						      .target = (uint16_t)target,
						      .payload = buffer_bytes(&payload)});
}

/* Makes `started` hold from the mark on. Only the readings after the mark are then left. */
static void restart_at_mark(struct target_place *place)
{
	tw_WallClock latest = {place->started.time, place->started.wall_time};
	size_t kept = 0;

	vector_for_each(reading, &place->wall_readings) {
		if (reading->time > place->mark)
			place->wall_readings.items[kept++] = *reading;
		else if (reading->time >= latest.time)
			latest = *reading;
	}
	place->wall_readings.count = kept;
	place->started.time = place->mark;
	place->started.wall_time = latest.wall_time + (place->mark - latest.time);
}

static void move_on(struct recorder *recorder, unsigned target)
{
	struct target_place *place = &recorder->targets.items[target];
	tw_Message clock = {.which_body = tw_Message_clock_sample_tag,
			    .clock_sample = place->clock};

	if (place->file == recorder->newest && !open_next_file(recorder))
		return;
	write_message(file_of(recorder, place), target, MESSAGE(finished, .time = place->mark));
	file_of(recorder, place)->left = clock_now();
	place->file++;
	place->window_ended = false;
	restart_at_mark(place);
	if (place->clock.target_time)
		write_message(file_of(recorder, place), target, &clock);
	write_message(
		file_of(recorder, place), target,
		&(tw_Message){.which_body = tw_Message_started_tag, .started = place->started});
	vector_for_each(reading, &place->wall_readings)
		write_message(file_of(recorder, place), target,
			      MESSAGE(wall_clock, reading->time, reading->wall_time));
}

/* What a frame means for the cutting of a series. */
struct frame_news {
	bool has_data, ends_window, has_names;
	uint64_t mark;
};

static bool gives_names(tw_KernelFile_Kind kind)
{
	return kind == tw_KernelFile_Kind_KALLSYMS || kind == tw_KernelFile_Kind_BTF ||
	       is_about_generated_code(kind);
}

static struct frame_news read_news(struct recorder *recorder, const struct frame *frame,
				   struct target_place *place)
{
	struct frame_news news = {.mark = place->mark};
	tw_Message message;
	struct bytes data;

	if (frame->kind > FRAME_TIMED) {
		news.has_data = frame->kind != FRAME_TRACKING;
		return news;
	}
	struct cursor payload = frame_contents(frame, &recorder->scratch);

	while (cursor_left(&payload) && message_read(&payload, &message, &data)) {
		if (message.which_body == tw_Message_mark_tag)
			news.mark = message.mark.time;
		else if (message.which_body == tw_Message_started_tag)
			place->started = message.started;
		else if (message.which_body == tw_Message_clock_sample_tag)
			place->clock = message.clock_sample;
		else if (message.which_body == tw_Message_wall_clock_tag)
			vector_push(&place->wall_readings, message.wall_clock);
		else if (message.which_body == tw_Message_thread_state_tag ||
			 message.which_body == tw_Message_heap_calls_tag)
			news.has_data = true;
		else if (message.which_body == tw_Message_finished_tag)
			place->finished = true;
		else if (message.which_body == tw_Message_window_tag)
			news.has_data = news.ends_window = true;
		else if (message.which_body == tw_Message_kernel_file_tag)
			news.has_names |= gives_names(message.kernel_file.kind);
	}
	return news;
}

static bool is_full(const struct recorder *recorder, const struct recording_file *file)
{
	const struct capture_options *options = recorder->options;

	return (options->rotate_size && file->data_size >= options->rotate_size) ||
	       (options->rotate_time && clock_now() - file->opened >= options->rotate_time);
}

static void write_to_series(struct recorder *recorder, const struct frame *frame)
{
	while (recorder->targets.count <= frame->target)
		vector_push(&recorder->targets, (struct target_place){.file = 1});
	struct target_place *place = &recorder->targets.items[frame->target];
	struct frame_news news = read_news(recorder, frame, place);

	if (place->window_ended && news.has_data)
		move_on(recorder, frame->target);
	struct recording_file *file = file_of(recorder, place);
	struct frame lasting;

	twr_write_frame(file->writer, frame);
	file->data_size += frame_size(frame);
	if (preamble_add(recorder->preamble, frame, &lasting))
		vector_for_each(other, &recorder->files)
			if ((*other)->number > file->number || (*other != file && news.has_names))
				twr_write_frame((*other)->writer, &lasting);
	place->mark = news.mark;
	place->window_ended |= news.ends_window;
	if (frame->key && !place->finished && recorder->options->trigger_count <= 1 &&
	    (place->file < recorder->newest || is_full(recorder, file)))
		move_on(recorder, frame->target);
}

void recorder_write(struct recorder *recorder, const struct frame *frame)
{
	if (recorder->error.text[0] || !recorder->files.count)
		return;
	if (recorder->preamble)
		write_to_series(recorder, frame);
	else
		twr_write_frame(recorder->files.items[0]->writer, frame);
}

unsigned recorder_file_number(const struct recorder *recorder, unsigned target)
{
	return target < recorder->targets.count ? recorder->targets.items[target].file : 1;
}

static bool report(const struct recorder *recorder, struct error *error)
{
	if (recorder->error.text[0])
		*error = recorder->error;
	return !recorder->error.text[0];
}

bool recorder_flush(struct recorder *recorder, struct error *error)
{
	vector_for_each(file, &recorder->files) {
		output_flush(&(*file)->output);
		note_write_failure(recorder, *file);
	}
	return report(recorder, error);
}

bool recorder_close(struct recorder *recorder, struct error *error)
{
	while (recorder->files.count)
		close_oldest(recorder);
	return report(recorder, error);
}

void recorder_free(struct recorder *recorder)
{
	struct error unused;

	if (!recorder)
		return;
	recorder_close(recorder, &unused);
	preamble_free(recorder->preamble);
	vector_free(&recorder->files);
	vector_for_each(place, &recorder->targets)
		vector_free(&place->wall_readings);
	vector_free(&recorder->targets);
	buffer_free(&recorder->scratch);
	free(recorder);
}

uint64_t recorder_bytes(const struct recorder *recorder)
{
	uint64_t bytes = recorder->bytes;

	vector_for_each(file, &recorder->files)
		bytes += (*file)->output.written;
	return bytes;
}

void recorder_describe(const struct recorder *recorder, struct buffer *text)
{
	unsigned keep = recorder->options->keep_files;
	unsigned oldest = keep && recorder->newest > keep ? recorder->newest - keep + 1 : 1;
	AUTO_FREE char *first = path_of(recorder->options, oldest);
	AUTO_FREE char *last = path_of(recorder->options, recorder->newest);

	buffer_add_text(text, strcmp(first, "-") == 0 ? "stdout" : first);
	if (oldest < recorder->newest)
		buffer_printf(text, " to %s", last);
}

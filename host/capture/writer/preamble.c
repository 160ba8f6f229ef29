#include "host/capture/writer/preamble.h"

#include <fcntl.h>
#include <libgen.h>
#include <linux/perf_event.h>
#include <sys/mman.h>

#include "common/jit_code.h"
#include "common/perf_record.h"
#include "host/base/map.h"
#include "host/layouts/messages.h"

struct process {
	uint32_t parent;
	int threads; /* started less ended, since the recording began */
	bool born, needed;
};

struct preamble {
	char *directory;
	struct output spool;
	struct map big_endian_targets;
	struct map processes; /* by target and pid */
	struct buffer plain, kept, compressed;
};

static bool open_spool(struct output *spool, const char *directory, struct error *error)
{
	AUTO_FREE char *path = format_text("%s/.tracewire-XXXXXX", directory);

	*spool = (struct output){.fd = mkostemp(path, O_CLOEXEC)};
	if (spool->fd < 0)
		return fail_errno(error, "cannot create a file in %s", directory);
	unlink(path);
	return true;
}

static void close_spool(struct output *spool)
{
	close_at(&spool->fd);
	buffer_free(&spool->buffer);
}

struct preamble *preamble_new(const char *neighbour, struct error *error)
{
	struct preamble *preamble = NEW(struct preamble);
	AUTO_FREE char *copy = duplicate_text(neighbour);

	preamble->directory = duplicate_text(dirname(copy));
	if (open_spool(&preamble->spool, preamble->directory, error))
		return preamble;
	preamble_free(preamble);
	return NULL;
}

void preamble_free(struct preamble *preamble)
{
	if (!preamble)
		return;
	close_spool(&preamble->spool);
	map_free(&preamble->big_endian_targets, NULL);
	map_free(&preamble->processes, free);
	buffer_free(&preamble->plain);
	buffer_free(&preamble->kept);
	buffer_free(&preamble->compressed);
	free(preamble->directory);
	free(preamble);
}

static bool lasts(const tw_Message *message)
{
	return message->which_body != tw_Message_started_tag &&
	       message->which_body != tw_Message_finished_tag &&
	       message->which_body != tw_Message_thread_state_tag &&
	       message->which_body != tw_Message_window_tag &&
	       message->which_body != tw_Message_notice_tag &&
	       message->which_body != tw_Message_wall_clock_tag &&
	       message->which_body != tw_Message_clock_sample_tag;
}

static void keep_messages(struct preamble *preamble, unsigned target, struct cursor payload)
{
	tw_Message message;
	struct bytes data;

	for (const uint8_t *start = payload.at;
	     cursor_left(&payload) && message_read(&payload, &message, &data); start = payload.at) {
		if (message.which_body == tw_Message_target_tag && message.target.big_endian)
			map_put(&preamble->big_endian_targets, target, preamble);
		if (lasts(&message))
			buffer_add(&preamble->kept, start, (size_t)(payload.at - start));
	}
}

static struct cursor records_of(const struct preamble *preamble, unsigned target,
				const struct chunk *chunk)
{
	return cursor_over(chunk->bytes, map_get(&preamble->big_endian_targets, target));
}

static uint64_t process_key(unsigned target, uint32_t pid)
{
	return (uint64_t)target << 32 | pid;
}

/* Counts rather than follows, since each CPU's records come apart from the others'. */
static void count_task(struct preamble *preamble, unsigned target, const struct perf_record *record)
{
	struct perf_task task;

	if ((record->type != PERF_RECORD_FORK && record->type != PERF_RECORD_EXIT) ||
	    !perf_task_parse(record, &task))
		return;
	uint64_t key = process_key(target, (uint32_t)task.pid);
	struct process *process = map_get(&preamble->processes, key);

	if (!process) {
		process = NEW(struct process);
		map_put(&preamble->processes, key, process);
	}
	process->threads += record->type == PERF_RECORD_FORK ? 1 : -1;
	if (record->type == PERF_RECORD_FORK && task.pid == task.tid) {
		process->born = true;
		process->parent = (uint32_t)task.parent_pid;
	}
}

static void count_tasks(struct preamble *preamble, unsigned target, struct cursor payload)
{
	struct perf_record record;
	struct chunk chunk;

	while (cursor_left(&payload) && chunk_read(&payload, &chunk))
		for (struct cursor records = records_of(preamble, target, &chunk);
		     perf_record_next(&records, &record);)
			count_task(preamble, target, &record);
}

static struct frame kept_frame(struct preamble *preamble, const struct frame *original)
{
	struct frame frame =
		frame_of(original->kind, buffer_bytes(&preamble->kept), &preamble->compressed);

	frame.target = original->target;
	return frame;
}

bool preamble_add(struct preamble *preamble, const struct frame *frame, struct frame *lasting)
{
	if (frame->kind != FRAME_METADATA && frame->kind != FRAME_TRACKING)
		return false;
	struct cursor payload = frame_contents(frame, &preamble->plain);

	*lasting = *frame;
	if (frame->kind == FRAME_TRACKING) {
		count_tasks(preamble, frame->target, payload);
	} else {
		preamble->kept.size = 0;
		keep_messages(preamble, frame->target, payload);
		*lasting = kept_frame(preamble, frame);
	}
	if (!lasting->payload.size)
		return false;
	buffer_add_frame(&preamble->spool.buffer, lasting);
	output_pace(&preamble->spool);
	return true;
}

static bool has_ended(const struct process *process)
{
	return process->born && process->threads <= 0;
}

/* A process has its first maps from its parent, so a living one keeps its ancestors. */
static void mark_needed(struct preamble *preamble)
{
	map_for_each(slot, &preamble->processes)
		((struct process *)slot->value)->needed = false;
	map_for_each(slot, &preamble->processes) {
		struct process *process = slot->value;

		if (has_ended(process))
			continue;
		while (process && !process->needed) {
			process->needed = true;
			process =
				map_get(&preamble->processes,
					process_key((unsigned)(slot->key >> 32), process->parent));
		}
	}
}

static void forget_unneeded(struct preamble *preamble)
{
	struct map needed = {0};

	map_for_each(slot, &preamble->processes) {
		if (((struct process *)slot->value)->needed)
			map_put(&needed, slot->key, slot->value);
		else
			free(slot->value);
	}
	map_free(&preamble->processes, NULL);
	preamble->processes = needed;
}

static bool process_is_needed(const struct preamble *preamble, unsigned target, uint32_t pid)
{
	const struct process *process = map_get(&preamble->processes, process_key(target, pid));

	return !process || process->needed;
}

static bool record_is_needed(const struct preamble *preamble, unsigned target,
			     const struct perf_record *record)
{
	struct perf_mmap map;
	struct perf_task task;

	switch (record->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		return perf_mmap_parse(record, &map) &&
		       process_is_needed(preamble, target, (uint32_t)map.pid);
	case PERF_RECORD_COMM:
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		return perf_task_parse(record, &task) &&
		       process_is_needed(preamble, target, (uint32_t)task.pid);
	default:
		/* A loss belongs to the file in which it happened. */
		return record->type != PERF_RECORD_LOST;
	}
}

static void keep_needed_records(struct preamble *preamble, unsigned target, struct chunk chunk)
{
	struct buffer *kept = &preamble->kept;
	size_t start = kept->size;
	struct perf_record record;

	buffer_fill(kept, 0, CHUNK_HEADER_SIZE);
	for (struct cursor records = records_of(preamble, target, &chunk);
	     perf_record_next(&records, &record);) {
		if (record_is_needed(preamble, target, &record))
			buffer_add(kept, record.body.data - PERF_HEADER_SIZE,
				   PERF_HEADER_SIZE + record.body.size);
	}
	chunk.bytes.size = kept->size - start - CHUNK_HEADER_SIZE;
	chunk_write_header((uint8_t *)kept->data + start, &chunk);
	if (!chunk.bytes.size)
		kept->size = start;
}

static struct frame pruned(struct preamble *preamble, const struct frame *frame)
{
	struct cursor payload = frame_contents(frame, &preamble->plain);
	struct chunk chunk;

	preamble->kept.size = 0;
	while (cursor_left(&payload) && chunk_read(&payload, &chunk))
		keep_needed_records(preamble, frame->target, chunk);
	return kept_frame(preamble, frame);
}

static struct frame without_ended_jit_maps(struct preamble *preamble, const struct frame *frame)
{
	struct cursor payload = frame_contents(frame, &preamble->plain);
	bool dropped = false;
	tw_Message message;
	struct bytes data;

	preamble->kept.size = 0;
	for (const uint8_t *start = payload.at;
	     cursor_left(&payload) && message_read(&payload, &message, &data); start = payload.at) {
		if (message.which_body == tw_Message_kernel_file_tag &&
		    is_about_generated_code(message.kernel_file.kind) &&
		    !process_is_needed(preamble, frame->target, message.kernel_file.pid))
			dropped = true;
		else
			buffer_add(&preamble->kept, start, (size_t)(payload.at - start));
	}
	return dropped ? kept_frame(preamble, frame) : *frame;
}

static void copy_frames(struct preamble *preamble, struct bytes frames, struct twr_writer *writer)
{
	struct frame frame;

	while (frame_peek(frames, &frame) == FRAME_OK) {
		frames = (struct bytes){frames.data + frame_size(&frame),
					frames.size - frame_size(&frame)};
		frame = frame.kind == FRAME_TRACKING ? pruned(preamble, &frame)
						     : without_ended_jit_maps(preamble, &frame);
		if (!frame.payload.size)
			continue;
		twr_write_frame(writer, &frame);
		buffer_add_frame(&preamble->spool.buffer, &frame);
		output_pace(&preamble->spool);
	}
}

bool preamble_write(struct preamble *preamble, struct twr_writer *writer, struct error *error)
{
	if (!output_flush(&preamble->spool)) {
		errno = preamble->spool.failure;
		return fail_errno(error, "cannot write in %s", preamble->directory);
	}
	if (!preamble->spool.written)
		return true;
	AUTO(close_spool) struct output old = preamble->spool;

	if (!open_spool(&preamble->spool, preamble->directory, error))
		return false;
	void *frames = mmap(NULL, old.written, PROT_READ, MAP_PRIVATE, old.fd, 0);

	if (frames == MAP_FAILED)
		return fail_errno(error, "cannot read back a file in %s", preamble->directory);
	mark_needed(preamble);
	copy_frames(preamble, (struct bytes){frames, old.written}, writer);
	forget_unneeded(preamble);
	munmap(frames, old.written);
	return true;
}

#include "host/capture/writer/preamble.h"

#include <fcntl.h>
#include <libgen.h>
#include <sys/mman.h>

#include "common/jit_code.h"
#include "host/capture/writer/census.h"
#include "host/layouts/messages.h"

struct target_history {
	struct census census;
	uint64_t window_end; /* of a flight recorder's last; else 0 */
};

struct preamble {
	char *directory;
	struct output spool;
	VECTOR(struct target_history) targets;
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
	vector_for_each(target, &preamble->targets)
		census_free(&target->census);
	vector_free(&preamble->targets);
	buffer_free(&preamble->plain);
	buffer_free(&preamble->kept);
	buffer_free(&preamble->compressed);
	free(preamble->directory);
	free(preamble);
}

static struct census *census_of(struct preamble *preamble, unsigned target)
{
	return &vector_slot(&preamble->targets, target)->census;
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
		if (message.which_body == tw_Message_target_tag)
			census_of(preamble, target)->big_endian = message.target.big_endian;
		if (message.which_body == tw_Message_window_tag)
			vector_slot(&preamble->targets, target)->window_end = message.window.to;
		if (lasts(&message))
			buffer_add(&preamble->kept, start, (size_t)(payload.at - start));
	}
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
		census_count(census_of(preamble, frame->target), payload);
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

static struct frame pruned(struct preamble *preamble, const struct frame *frame)
{
	preamble->kept.size = 0;
	census_keep_needed(census_of(preamble, frame->target),
			   frame_contents(frame, &preamble->plain), &preamble->kept);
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
		    !census_needs(census_of(preamble, frame->target), message.kernel_file.pid))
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
	/* The next window has only now arrived, and tells of processes that have ended since. */
	vector_for_each(target, &preamble->targets)
		census_mark_needed(&target->census, target->window_end ?: UINT64_MAX);
	copy_frames(preamble, (struct bytes){frames, old.written}, writer);
	vector_for_each(target, &preamble->targets)
		census_forget_unneeded(&target->census);
	munmap(frames, old.written);
	return true;
}

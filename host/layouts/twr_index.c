#include "host/layouts/twr_index.h"

#include "host/layouts/messages.h"

enum {
	ENTRY_SIZE = 20,
	TRAILER_SIZE = 16
};

uint64_t frame_mark_time(const struct frame *frame)
{
	AUTO(buffer_free) struct buffer scratch = {0};
	struct cursor payload = frame_contents(frame, &scratch);
	tw_Message message;
	struct bytes data;
	uint64_t time = 0;

	while (cursor_left(&payload) && message_read(&payload, &message, &data))
		if (message.which_body == tw_Message_mark_tag)
			time = message.mark.time;
	return time;
}

bool index_entry_for(const struct frame *frame, uint64_t offset, struct index_entry *entry)
{
	*entry = (struct index_entry){.offset = offset, .target = frame->target};
	if (frame->kind == FRAME_METADATA) {
		entry->kind = INDEX_METADATA;
	} else if (frame->kind == FRAME_TRACKING) {
		entry->kind = INDEX_TRACKING;
	} else if (frame->kind == FRAME_TIMED && frame->key) {
		entry->kind = INDEX_KEY;
		entry->time = frame_mark_time(frame);
	}
	return entry->kind != 0;
}

void index_encode(const struct twr_index *index, uint64_t previous, uint64_t offset,
		  struct buffer *payload)
{
	vector_for_each(entry, &index->entries) {
		buffer_add_uint(payload, entry->offset, 8, LITTLE_ENDIAN_ORDER);
		buffer_add_uint(payload, entry->time, 8, LITTLE_ENDIAN_ORDER);
		buffer_add_uint(payload, entry->target, 2, LITTLE_ENDIAN_ORDER);
		buffer_add_uint(payload, entry->kind, 2, LITTLE_ENDIAN_ORDER);
	}
	buffer_add_uint(payload, previous, 8, LITTLE_ENDIAN_ORDER);
	buffer_add_uint(payload, offset, 8, LITTLE_ENDIAN_ORDER);
}

/* Loads the index frame at *offset, which ends by `limit`, and steps to the one before it. */
static bool load_frame(struct bytes file, uint64_t *offset, uint64_t limit, struct twr_index *index)
{
	struct frame frame;

	if (*offset < FILE_HEADER_SIZE || *offset >= limit ||
	    frame_read((struct bytes){file.data + *offset, limit - *offset}, &frame) != FRAME_OK ||
	    frame.kind != FRAME_INDEX || frame.payload.size % ENTRY_SIZE != TRAILER_SIZE ||
	    (limit == file.size && *offset + frame_size(&frame) != limit))
		return false;
	struct cursor payload = cursor_over(frame.payload, LITTLE_ENDIAN_ORDER);

	while (cursor_left(&payload) > TRAILER_SIZE) {
		struct index_entry entry;

		entry.offset = cursor_u64(&payload);
		entry.time = cursor_u64(&payload);
		entry.target = cursor_u16(&payload);
		entry.kind = cursor_u16(&payload);
		if (entry.offset < FILE_HEADER_SIZE || entry.offset >= *offset)
			return false;
		vector_push(&index->entries, entry);
	}
	*offset = cursor_u64(&payload);
	return true;
}

static int compare_offsets(const void *left, const void *right)
{
	const struct index_entry *a = left, *b = right;

	return COMPARE(a->offset, b->offset);
}

bool index_load(struct bytes file, struct twr_index *index)
{
	if (file.size < FILE_HEADER_SIZE + FRAME_HEADER_SIZE + TRAILER_SIZE)
		return false;
	uint64_t offset = load_u64(file.data + file.size - 8, LITTLE_ENDIAN_ORDER);
	uint64_t limit = file.size;

	do {
		uint64_t start = offset;

		if (!load_frame(file, &offset, limit, index)) {
			vector_free(&index->entries);
			return false;
		}
		limit = start;
	} while (offset);
	vector_sort(&index->entries, compare_offsets);
	return true;
}

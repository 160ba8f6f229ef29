#include "host/sources/twr_walk.h"

enum {
	/* Searching may hash the file this many times, so that garbage cannot make it quadratic. */
	SEARCH_EFFORT = 16,
	/* Events before a key frame are older than this many later Marks, give or take MARK_LAG. */
	LOOKAHEAD_MARKS = 2,
	MAX_SEEK_STEPS = 64,
};

#define MARK_LAG (200 * MILLISECOND)

struct twr_walk twr_walk_over(struct bytes file)
{
	return (struct twr_walk){.file = file,
				 .offset = FILE_HEADER_SIZE,
				 .search_budget = (uint64_t)file.size * SEARCH_EFFORT};
}

static bool find_sound_frame(struct twr_walk *walk)
{
	struct frame frame;

	while (++walk->offset < walk->file.size) {
		struct bytes rest = twr_bytes_from(walk->file, walk->offset);

		if (rest.data[0] > FRAME_INDEX || frame_peek(rest, &frame) != FRAME_OK ||
		    frame.payload.size > walk->search_budget)
			continue;
		/* A real frame is followed by another. Most false ones are not, and cost nothing.
		 */
		if (rest.size > frame_size(&frame) && rest.data[frame_size(&frame)] > FRAME_INDEX)
			continue;
		if (frame_read(rest, &frame) == FRAME_OK)
			return true;
		walk->search_budget -= frame.payload.size;
	}
	return false;
}

enum walk_step twr_walk_next(struct twr_walk *walk, struct frame *frame)
{
	if (walk->offset >= walk->file.size)
		return WALK_END;
	enum frame_status status = frame_read(twr_bytes_from(walk->file, walk->offset), frame);

	if (status == FRAME_OK) {
		walk->offset += frame_size(frame);
		return WALK_FRAME;
	}
	return find_sound_frame(walk) || status == FRAME_DAMAGED ? WALK_DAMAGE : WALK_CUT;
}

void twr_walk_index(struct bytes file, struct twr_index *index)
{
	struct twr_walk walk = twr_walk_over(file);
	struct index_entry entry;
	struct frame frame;

	for (uint64_t offset = walk.offset; offset < file.size; offset = walk.offset)
		if (twr_walk_next(&walk, &frame) == WALK_FRAME &&
		    index_entry_for(&frame, offset, &entry))
			vector_push(&index->entries, entry);
}

/* A page that was read just before a Mark was made can hold events from after the Mark's time. */
static bool is_all_before(struct bytes file, const struct index_entry *key, uint64_t time)
{
	uint64_t latest = key->time;
	unsigned marks = 0;
	struct frame frame;

	for (uint64_t offset = key->offset;
	     marks < LOOKAHEAD_MARKS &&
	     frame_peek(twr_bytes_from(file, offset), &frame) == FRAME_OK;
	     offset += frame_size(&frame)) {
		uint64_t mark = frame.kind == FRAME_TIMED && frame.target == key->target
					? frame_mark_time(&frame)
					: 0;

		marks += mark > latest;
		latest = MAX(latest, mark);
	}
	return marks == LOOKAHEAD_MARKS && time > MARK_LAG && latest < time - MARK_LAG;
}

uint64_t twr_seek(struct bytes file, const struct twr_index *index, unsigned target, uint64_t time)
{
	uint64_t below = time > MARK_LAG ? time - MARK_LAG : 0;
	unsigned steps = 0;

	for (size_t i = index->entries.count; i-- && steps < MAX_SEEK_STEPS;) {
		const struct index_entry *key = &index->entries.items[i];

		if (key->kind != INDEX_KEY || key->target != target || key->time >= below)
			continue;
		if (is_all_before(file, key, time))
			return key->offset;
		/* A stalled link repeats one Mark; its other keys would fare no better. */
		below = key->time;
		steps++;
	}
	return 0;
}

#include "host/sources/tracedat/lane.h"

/* Small enough to stay in the processor's cache between the merge and the printer. */
#define RUN_SIZE (64 * KIB)
#define MAX_CHUNK_SIZE (128 * MIB)
/* For the runs of all CPUs together. */
#define MAX_EXPANDED_SIZE (2048 * MIB)

static void note_damage(const struct lane *lane, struct tracedat *file, bool cut_off,
			const uint8_t *at)
{
	AUTO_FREE char *what = format_text("the events of CPU %d", lane->extent->cpu);

	tracedat_damage(file, cut_off, what, (uint64_t)(at - file->file.data));
}

static size_t chunk_limit(const struct tracedat *file)
{
	return MIN(MAX_CHUNK_SIZE, MAX_EXPANDED_SIZE / file->extents.count);
}

/* A chunk that cannot be read becomes a page too short to open, so it shows as a loss. */
static void load_chunk(struct lane *lane, struct tracedat *file)
{
	const uint8_t *start = lane->rest.at;

	lane->block = tracedat_expand(file, &lane->rest, chunk_limit(file));
	if (lane->block) {
		lane->pages = (struct bytes){lane->block->data, lane->block->size};
		return;
	}
	note_damage(lane, file, false, start);
	lane->pages = (struct bytes){start, 1};
}

void lane_advance(struct lane *lane, struct tracedat *file)
{
	lane->pages.size = 0;
	do {
		block_release(TAKE(lane->block));
		/* trace-cmd 3.3 and later take the count of chunks into the size, so it may be left
		 * over. */
		if (cursor_left(&lane->rest) <= (lane->extent->compressed ? sizeof(uint32_t) : 0))
			return;
		if (lane->extent->compressed)
			load_chunk(lane, file);
		else
			lane->pages =
				cursor_bytes(&lane->rest, MIN(cursor_left(&lane->rest),
							      ALIGN_UP(RUN_SIZE, lane->page_size)));
	} while (!lane->pages.size);
	if (lane->pages.size >= sizeof(uint64_t))
		lane->time = load_u64(lane->pages.data, lane->rest.big_endian) ?: lane->time;
}

void lane_open(struct lane *lane, struct tracedat *file, const struct extent *extent)
{
	struct cursor cursor = tracedat_cursor(file, extent->offset);

	*lane = (struct lane){.extent = extent,
			      .page_size = file->instances.items[extent->instance].page_size};
	cursor_skip(&cursor, extent->compressed ? sizeof(uint32_t) : 0);
	if (extent->size > cursor_left(&cursor))
		note_damage(lane, file, true, cursor.end);
	lane->rest = cursor_over(cursor_bytes(&cursor, MIN(extent->size, cursor_left(&cursor))),
				 cursor.big_endian);
	lane_advance(lane, file);
}

/* Whether the page or chunk at the cursor is known to start before the time. */
static bool starts_before(const struct lane *lane, struct tracedat *file, struct cursor at,
			  uint64_t time)
{
	struct block *block = NULL;

	if (lane->extent->compressed) {
		block = tracedat_expand(file, &at, chunk_limit(file));
		at = cursor_over(
			(struct bytes){block ? block->data : NULL, block ? block->size : 0},
			at.big_endian);
	}
	uint64_t start = cursor_u64(&at);

	block_release(block);
	return start && tracedat_clock_convert(&file->clock, start) < time;
}

/* The cursor, so many pages or chunks on. */
static struct cursor step(const struct lane *lane, struct cursor cursor, uint64_t count)
{
	if (!lane->extent->compressed)
		cursor_array(&cursor, count, lane->page_size);
	for (; lane->extent->compressed && count && !cursor.overrun; count--)
		cursor_skip(&cursor, UINT64_C(4) + cursor_u32(&cursor));
	return cursor;
}

/* Chunks have no index, so the search doubles its stride and then halves it. */
void lane_skip_to(struct lane *lane, struct tracedat *file, uint64_t time)
{
	bool widening = true;

	if (!starts_before(lane, file, lane->rest, time))
		return;
	for (uint64_t stride = 1; stride; stride = widening ? stride * 2 : stride / 2) {
		struct cursor ahead = step(lane, lane->rest, stride);

		if (starts_before(lane, file, ahead, time))
			lane->rest = ahead;
		else
			widening = false;
	}
	lane_advance(lane, file);
}

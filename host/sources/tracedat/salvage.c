/*
 * Version 7 writes an instance's table of CPUs after their data, so a cut loses the table. The
 * counters, which come first, still tell which CPUs have data, and how many events.
 */
#include "host/sources/tracedat/layout.h"

static uint64_t size_of_chunks(const struct tracedat *file, uint64_t offset)
{
	struct cursor cursor = tracedat_cursor(file, offset);
	uint32_t count = cursor_u32(&cursor);
	const uint8_t *start = cursor.at;

	for (; count && !cursor.overrun; count--)
		cursor_skip(&cursor, UINT64_C(4) + cursor_u32(&cursor));
	return (uint64_t)(cursor.at - start);
}

/* `exact` is cleared unless the events end with a page. */
static uint64_t size_of_pages(const struct tracedat *file, uint64_t offset, uint64_t events,
			      bool *exact)
{
	const struct page_layout *layout = &file->tracing.layout;
	struct cursor cursor = tracedat_cursor(file, offset);
	uint64_t size = 0, found = 0, time = 0;
	struct page_walker walker;
	struct bytes event;

	while (found < events &&
	       page_open(&walker, cursor_bytes(&cursor, layout->size), cursor.big_endian,
			 layout->long_size) &&
	       walker.time >= time) {
		time = walker.time;
		while (page_next(&walker, &event))
			found++;
		size += layout->size;
	}
	*exact = found == events;
	return size;
}

void tracedat_salvage(struct tracedat *file, uint64_t section_offset)
{
	struct cursor header = tracedat_cursor(file, section_offset);
	size_t instance = file->instances.count, page_size = file->tracing.layout.size;
	uint64_t offset = section_offset + SECTION_HEADER_SIZE;
	bool exact = true;

	if (cursor_u16(&header) != OPTION_BUFFER || !file->tracing.page_size ||
	    page_size < MIN_PAGE_SIZE || instance > file->stats_names.count ||
	    (instance && !file->damaged))
		return;
	bool compressed = cursor_u16(&header) & SECTION_COMPRESSED;

	tracedat_damage(file, true, "its events", offset);
	vector_push(&file->instances,
		    (struct instance){instance ? file->stats_names.items[instance - 1] : "",
				      file->clock_name ?: "local", (uint32_t)page_size});
	vector_for_each(stats, &file->stats) {
		if (stats->instance != instance || !stats->read || !exact)
			continue;
		offset = ALIGN_UP(offset, file->tracing.page_size);
		struct extent extent = {stats->instance, stats->cpu, offset, 0, compressed};

		extent.size = compressed ? size_of_chunks(file, offset)
					 : size_of_pages(file, offset, stats->read, &exact);
		if (!extent.size)
			return;
		vector_push(&file->extents, extent);
		file->cpu_count = MAX(file->cpu_count, (uint32_t)stats->cpu + 1);
		offset += extent.size + (compressed ? 4 : 0);
	}
}

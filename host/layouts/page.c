#include "host/layouts/page.h"

#include "host/base/memory.h"

enum {
	TIME_STAMP_BITS = 59
};

bool page_open(struct page_walker *walker, struct bytes page, bool big_endian, unsigned long_size)
{
	struct cursor cursor = cursor_over(page, big_endian);
	uint64_t time = cursor_u64(&cursor);
	/* Some kernels sign-extend the flags over the upper half. */
	uint32_t commit = (uint32_t)cursor_uint(&cursor, long_size);
	const uint8_t *start = cursor.at;
	size_t length = cursor_bytes(&cursor, commit & PAGE_DELTA_MASK).size;

	*walker = (struct page_walker){.at = start,
				       .end = start + length,
				       .time = time,
				       .big_endian = big_endian,
				       .damaged = cursor.overrun};
	if (walker->damaged)
		return false;
	walker->lost = commit & PAGE_LOST_FLAG;
	if (walker->lost && (commit & PAGE_LOST_COUNT_FLAG))
		walker->lost_count = cursor_uint(&cursor, long_size);
	return true;
}

void page_continue(struct page_walker *walker, const struct page_walker *before)
{
	if (walker->time != before->time - before->discarded_time)
		return;
	walker->time = before->time;
	walker->discarded_time = before->discarded_time;
}

/* A stamp lacks the clock's top bits, which come from the time before it. */
static uint64_t complete_stamp(uint64_t stamp, uint64_t before)
{
	uint64_t top = before >> TIME_STAMP_BITS << TIME_STAMP_BITS;

	stamp |= top;
	return top && stamp < before ? stamp + (UINT64_C(1) << TIME_STAMP_BITS) : stamp;
}

/* The bytes of an entry whose length word counts itself. */
static struct bytes read_counted(struct cursor *cursor)
{
	return cursor_bytes(cursor, (uint64_t)cursor_u32(cursor) - 4);
}

bool page_next_general(struct page_walker *walker, struct bytes *event)
{
	struct cursor cursor = {walker->at, walker->end, walker->big_endian, false};

	while (cursor_left(&cursor)) {
		uint32_t word = cursor_u32(&cursor);
		uint32_t type = page_entry_type(word, walker->big_endian);
		uint64_t delta = page_entry_delta(word, walker->big_endian);

		if (type == PAGE_TYPE_PADDING) {
			if (!delta)
				break;
			read_counted(&cursor);
			/* A discarded event keeps its delta, but 1 stands for 0, which ends a page.
			 */
			delta -= delta == 1;
			walker->time += delta;
			walker->discarded_time += delta;
		} else if (type == PAGE_TYPE_TIME_EXTEND) {
			walker->time += ((uint64_t)cursor_u32(&cursor) << PAGE_DELTA_BITS) + delta;
		} else if (type == PAGE_TYPE_TIME_STAMP) {
			delta += (uint64_t)cursor_u32(&cursor) << PAGE_DELTA_BITS;
			walker->time = complete_stamp(delta, walker->time);
			walker->discarded_time = 0;
		} else {
			*event = type ? cursor_bytes(&cursor, UINT64_C(4) * type)
				      : read_counted(&cursor);
			if (event->size < 4) {
				cursor.overrun = true;
				break;
			}
			walker->at = cursor.at;
			walker->time += delta;
			return true;
		}
	}
	walker->at = walker->end;
	walker->damaged |= cursor.overrun;
	return false;
}

/* The number after `key` on the line of a field. */
static unsigned long field_number_after(const char *text, const char *field, const char *key)
{
	const char *at = strstr(text, field);

	at = at ? strstr(at, key) : NULL;
	return at ? strtoul(at + strlen(key), NULL, 10) : 0;
}

bool page_layout_parse(struct page_layout *layout, struct bytes header_page)
{
	AUTO_FREE char *text = duplicate(header_page.data, header_page.size);
	unsigned long long_size = field_number_after(text, " commit;", "size:");
	unsigned long data_size = field_number_after(text, " data;", "size:");

	if ((long_size != 4 && long_size != 8) || !data_size || data_size > PAGE_DELTA_MASK)
		return false;
	*layout = (struct page_layout){(unsigned)long_size, 8 + long_size + data_size};
	return true;
}

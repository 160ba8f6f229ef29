#include "host/images/jit_dump.h"

#define MAGIC 0x4a695444
#define V8_PADDING 0xdeadbeef

enum {
	HEADER_SIZE = 40,
	RECORD_HEADER_SIZE = 16,
	SHORTEST_LINE = 17,
	COUNTS_CYCLES = 1, /* a flag of the header */
	/* V8 adds the size of an ELF header to its lines' addresses, for `perf inject`. */
	V8_LINE_BIAS = 64,
	PAGE_BITS = 12,
};

enum record_kind {
	CODE_LOAD = 0,
	CODE_MOVE = 1,
	DEBUG_INFO = 2,
	UNWINDING_INFO = 4,
};

/* The functions that touch one page, newest first. */
struct page_entry {
	const struct jit_function *function;
	struct page_entry *older;
};

static struct bytes keep(struct jit_dump *dump, struct bytes bytes)
{
	return (struct bytes){bytes.size ? arena_copy(&dump->arena, bytes.data, bytes.size) : NULL,
			      bytes.size};
}

static const char *keep_text(struct jit_dump *dump, const char *text)
{
	return arena_copy(&dump->arena, text, strlen(text));
}

static void add_function(struct jit_dump *dump, struct jit_function function, uint64_t index)
{
	if (function.start + function.size <= function.start)
		return;
	struct jit_function *kept = arena_copy(&dump->arena, &function, sizeof(function));

	for (uint64_t page = kept->start >> PAGE_BITS;
	     page <= (kept->start + kept->size - 1) >> PAGE_BITS; page++) {
		struct page_entry *entry = arena_allocate(&dump->arena, sizeof(*entry));

		entry->function = kept;
		entry->older = map_put(&dump->by_page, page, entry);
	}
	map_put(&dump->by_index, index, kept);
	vector_push(&dump->functions, kept);
}

static void read_load(struct jit_dump *dump, struct cursor *record, uint64_t time)
{
	struct jit_function function = dump->next;

	dump->next = (struct jit_function){0};
	cursor_skip(record, 16); /* pid, tid and the address again */
	uint64_t start = cursor_u64(record), size = cursor_u64(record), index = cursor_u64(record);
	const char *name = cursor_string(record);
	struct bytes code = cursor_bytes(record, size);

	if (record->overrun)
		return;
	if (function.start != start)
		function.line_count = 0;
	function.name = keep_text(dump, name);
	function.start = start;
	function.size = size;
	function.time = time;
	function.code = keep(dump, code);
	add_function(dump, function, index);
}

static void read_move(struct jit_dump *dump, struct cursor *record, uint64_t time)
{
	cursor_skip(record, 24); /* pid, tid, the new address again, and the old one */
	uint64_t start = cursor_u64(record), size = cursor_u64(record), index = cursor_u64(record);
	const struct jit_function *old = map_get(&dump->by_index, index);

	if (record->overrun || !old || old->size != size)
		return;
	struct jit_function moved = *old;

	moved.start = start;
	moved.time = time;
	add_function(dump, moved, index);
}

static void read_lines(struct jit_dump *dump, struct cursor *record)
{
	uint64_t start = cursor_u64(record), count = cursor_u64(record);
	const char *file = NULL;

	if (!count || count > cursor_left(record) / SHORTEST_LINE)
		return;
	struct jit_line *lines = arena_allocate(&dump->arena, count * sizeof(*lines));

	for (size_t i = 0; i < count; i++) {
		lines[i].offset = cursor_u64(record) - dump->line_bias - start;
		lines[i].number = cursor_u32(record);
		cursor_skip(record, 4); /* the column */
		const char *name = cursor_string(record);

		/* That byte stands for the name before. */
		if (strcmp(name, "\xff") != 0 && (!file || strcmp(name, file) != 0))
			file = keep_text(dump, name);
		lines[i].file = file;
	}
	dump->next.start = start;
	dump->next.lines = lines;
	dump->next.line_count = record->overrun ? 0 : count;
}

static void read_tables(struct jit_dump *dump, struct cursor *record)
{
	uint64_t size = cursor_u64(record), index_size = cursor_u64(record);

	cursor_skip(record, 8); /* how much of it is mapped */
	/* The .eh_frame_hdr comes last, and one function needs none. */
	dump->next.eh_frame = keep(dump, cursor_bytes(record, size - index_size));
}

/* Each of these two gives the size that it has read: 0 if the rest is yet to come. */
static size_t read_header(struct jit_dump *dump, struct bytes bytes)
{
	if (bytes.size < HEADER_SIZE)
		return 0;
	dump->big_endian = load_u32(bytes.data, true) == MAGIC;
	struct cursor header = cursor_over(bytes, dump->big_endian);
	uint32_t magic = cursor_u32(&header), version = cursor_u32(&header);
	uint32_t size = cursor_u32(&header);

	cursor_skip(&header, 4); /* the machine */
	dump->line_bias = cursor_u32(&header) == V8_PADDING ? V8_LINE_BIAS : 0;
	cursor_skip(&header, 12); /* pid and time */
	dump->is_untimed = cursor_u64(&header) & COUNTS_CYCLES;
	dump->is_broken = magic != MAGIC || version > 2 || size < HEADER_SIZE;
	dump->has_header = size <= bytes.size;
	return dump->has_header ? size : 0;
}

static size_t read_record(struct jit_dump *dump, struct bytes bytes, int64_t clock_offset)
{
	struct cursor record = cursor_over(bytes, dump->big_endian);
	uint32_t kind = cursor_u32(&record), size = cursor_u32(&record);
	uint64_t time = cursor_u64(&record) + (uint64_t)clock_offset;

	dump->is_broken = !record.overrun && size < RECORD_HEADER_SIZE;
	if (record.overrun || dump->is_broken || size > bytes.size)
		return 0;
	record.end = bytes.data + size;
	if (kind == CODE_LOAD)
		read_load(dump, &record, time);
	else if (kind == CODE_MOVE)
		read_move(dump, &record, time);
	else if (kind == DEBUG_INFO)
		read_lines(dump, &record);
	else if (kind == UNWINDING_INFO)
		read_tables(dump, &record);
	return size;
}

void jit_dump_add(struct jit_dump *dump, uint64_t offset, struct bytes part, int64_t clock_offset)
{
	size_t done = 0;

	if (!offset) {
		dump->offset = dump->unread.size = 0;
		dump->has_header = dump->is_broken = false;
		dump->next = (struct jit_function){0};
	}
	dump->is_broken |= offset != dump->offset;
	if (dump->is_broken || !part.size)
		return;
	dump->offset += part.size;
	buffer_add(&dump->unread, part.data, part.size);
	for (size_t size = 1; size && !dump->is_broken; done += size) {
		struct bytes rest = {(uint8_t *)dump->unread.data + done, dump->unread.size - done};

		size = dump->has_header ? read_record(dump, rest, clock_offset)
					: read_header(dump, rest);
	}
	if (done)
		buffer_drop_front(&dump->unread, done);
}

const struct jit_function *jit_dump_find(const struct jit_dump *dump, uint64_t address,
					 uint64_t time)
{
	const struct jit_function *found = NULL;

	for (const struct page_entry *entry = map_get(&dump->by_page, address >> PAGE_BITS); entry;
	     entry = entry->older) {
		if (address - entry->function->start >= entry->function->size)
			continue;
		found = entry->function;
		if (found->time <= time || dump->is_untimed)
			break;
	}
	return found;
}

void jit_dump_free(struct jit_dump *dump)
{
	vector_free(&dump->functions);
	map_free(&dump->by_page, NULL);
	map_free(&dump->by_index, NULL);
	buffer_free(&dump->unread);
	arena_free(&dump->arena);
}

const struct jit_line *jit_function_line(const struct jit_function *function, uint64_t address)
{
	const struct jit_line *found = NULL;

	for (size_t i = 0; i < function->line_count; i++) {
		const struct jit_line *line = &function->lines[i];

		if (line->offset <= address - function->start &&
		    (!found || line->offset >= found->offset))
			found = line;
	}
	return found;
}

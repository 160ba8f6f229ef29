#include "host/sources/perfdata/layout.h"

#include <inttypes.h>

#include "host/layouts/architectures.h"
#include "host/sources/perfdata/simpleperf.h"

enum {
	MAX_EVENTS = 65536,
	UPDATE_NAME = 2
};

struct section {
	uint64_t offset, size;
};

static struct section read_section(struct cursor *cursor)
{
	uint64_t offset = cursor_u64(cursor);

	return (struct section){offset, cursor_u64(cursor)};
}

static bool note_cut(struct perfdata *data, const char *what)
{
	if (!data->damaged)
		fail(&data->damage, "%s is cut off at offset %zu, before the end of its %s",
		     data->name, data->file.size, what);
	data->damaged = true;
	return false;
}

/* As much of it as the file has. */
static struct bytes section_bytes(struct perfdata *data, struct section section, const char *what)
{
	uint64_t offset = MIN(section.offset, data->file.size);

	if (section.size > data->file.size - offset)
		note_cut(data, what);
	return (struct bytes){data->file.data + offset,
			      MIN(section.size, data->file.size - offset)};
}

static void add_event(struct perfdata *data, struct bytes attr, struct bytes ids)
{
	struct perfdata_event event = {.about.has_attr = true};
	struct cursor cursor = cursor_over(ids, data->target.big_endian);
	uint32_t index = (uint32_t)data->events.count;

	if (index == MAX_EVENTS)
		return;
	event.about.index = event.about.leader = event.about.request = index;
	perf_attr_parse(attr, data->target.big_endian, &event.about.attr);
	event.about.tracking = event.about.attr.type == PERF_TYPE_SOFTWARE &&
			       event.about.attr.config == PERF_COUNT_SW_DUMMY;
	while (cursor_left(&cursor) >= sizeof(uint64_t))
		buffer_add_uint(&event.ids, cursor_u64(&cursor), sizeof(uint64_t),
				LITTLE_ENDIAN_ORDER);
	vector_push(&data->events, event);
}

static void read_events(struct perfdata *data, struct section section, uint64_t entry_size)
{
	struct cursor entries =
		cursor_over(section_bytes(data, section, "event table"), data->target.big_endian);
	size_t id_budget = data->file.size; /* since entries could all claim the same bytes */

	while (cursor_left(&entries) >= entry_size) {
		struct bytes attr = cursor_bytes(&entries, entry_size - PERF_SECTION_SIZE);
		struct bytes ids = section_bytes(data, read_section(&entries), "event ids");

		ids.size = MIN(ids.size, id_budget);
		id_budget -= ids.size;
		add_event(data, attr, ids);
	}
}

static void read_features(struct perfdata *data, struct cursor *header, uint64_t table_offset)
{
	uint64_t words[PERF_FEATURE_WORDS], count = 0;

	for (size_t i = 0; i < PERF_FEATURE_WORDS; i++) {
		words[i] = cursor_u64(header);
		count += (uint64_t)__builtin_popcountll(words[i]);
	}
	/* A 32-bit big-endian perf wrote 32-bit words. Every file names its host. */
	if (header->big_endian && !(words[0] >> FEATURE_HOSTNAME & 1) &&
	    words[0] >> (32 + FEATURE_HOSTNAME) & 1)
		words[0] = words[0] >> 32 | words[0] << 32;
	struct cursor table = cursor_over(
		section_bytes(data, (struct section){table_offset, count * PERF_SECTION_SIZE},
			      "descriptions"),
		header->big_endian);

	for (unsigned feature = 0; feature < 64 * PERF_FEATURE_WORDS; feature++) {
		if (words[feature / 64] >> feature % 64 & 1 &&
		    cursor_left(&table) >= PERF_SECTION_SIZE)
			perfdata_read_feature(
				data, feature,
				section_bytes(data, read_section(&table), "descriptions"));
	}
}

static bool read_file_header(struct perfdata *data, struct cursor *header, struct error *error)
{
	uint64_t entry_size = cursor_u64(header);
	struct section events = read_section(header), records = read_section(header);

	read_section(header); /* no longer used */
	if (cursor_left(header) < PERF_FEATURE_WORDS * sizeof(uint64_t))
		return fail(error, "%s is cut off at offset %zu, inside its header", data->name,
			    data->file.size);
	if (entry_size < PERF_SMALLEST_ATTR + PERF_SECTION_SIZE)
		return fail(error,
			    "%s is damaged at offset 16: an event cannot have %" PRIu64 " bytes",
			    data->name, entry_size);
	read_events(data, events, entry_size);
	if (records.size || records.offset >= data->file.size) {
		data->records = section_bytes(data, records, "records");
		read_features(data, header, records.offset + records.size);
		return true;
	}
	/* perf fills the size in last. */
	data->records = section_bytes(
		data, (struct section){records.offset, data->file.size - records.offset},
		"records");
	note_cut(data, "records, since perf did not finish it");
	return true;
}

struct bytes perfdata_appendix(const struct perf_record *record, struct cursor *records)
{
	struct cursor body = cursor_over(record->body, record->big_endian);

	if (record->type == TOOL_TRACING_DATA && !simpleperf_holds_formats(record))
		return cursor_bytes(records, ALIGN_UP((uint64_t)cursor_u32(&body), 8));
	return cursor_bytes(records, record->type == TOOL_AUXTRACE ? cursor_u64(&body) : 0);
}

static void rename_event(struct perfdata *data, struct cursor *update)
{
	if (cursor_u64(update) != UPDATE_NAME)
		return;
	uint64_t id = cursor_u64(update);

	vector_for_each(event, &data->events) {
		if (event->ids.size && load_u64(event->ids.data, LITTLE_ENDIAN_ORDER) == id) {
			COPY_TEXT(event->about.name, cursor_string(update));
			return;
		}
	}
}

static void take_description(struct perfdata *data, const struct perf_record *record,
			     struct bytes appendix)
{
	struct cursor body = cursor_over(record->body, record->big_endian);

	if (record->type == TOOL_ATTR && record->body.size >= PERF_SMALLEST_ATTR) {
		size_t size = load_u32(record->body.data + 4, record->big_endian);
		struct bytes attr = cursor_bytes(&body, MAX(size, PERF_SMALLEST_ATTR));

		add_event(data, attr, cursor_bytes(&body, cursor_left(&body)));
	} else if (record->type == TOOL_FEATURE) {
		uint64_t feature = cursor_u64(&body);

		perfdata_read_feature(data, feature, cursor_bytes(&body, cursor_left(&body)));
	} else if (record->type == TOOL_TRACING_DATA) {
		perfdata_read_feature(data, FEATURE_TRACING_DATA, appendix);
	} else if (record->type == TOOL_BUILD_ID) {
		perfdata_add_build_id(data, record);
	} else if (record->type == TOOL_EVENT_UPDATE) {
		rename_event(data, &body);
	}
}

static void read_pipe(struct perfdata *data, struct cursor *records)
{
	struct perf_record record;

	data->records = (struct bytes){records->at, cursor_left(records)};
	while (perf_record_next(records, &record)) {
		if (record.type >= PERF_FIRST_TOOL_RECORD)
			take_description(data, &record, perfdata_appendix(&record, records));
	}
}

static unsigned long_size_of(const struct perfdata *data)
{
	return data->tracing.layout.long_size ?: machine_word_size(data->target.machine);
}

bool perfdata_read_layout(struct perfdata *data, struct error *error)
{
	struct cursor header = cursor_over(data->file, LITTLE_ENDIAN_ORDER);

	header.big_endian = data->target.big_endian = cursor_u64(&header) != PERF_FILE_MAGIC;
	if (cursor_u64(&header) == PERF_PIPE_HEADER_SIZE)
		read_pipe(data, &header);
	else if (!read_file_header(data, &header, error))
		return false;
	if (data->is_folder)
		return fail(error,
			    "%s is part of a `perf record --threads` folder; join that into "
			    "one file with `perf inject`",
			    data->name);
	if (!data->events.count)
		return fail(error, "%s is cut off or damaged: it names no event up to offset %zu",
			    data->name, data->file.size);
	return true;
}

void perfdata_finish_layout(struct perfdata *data)
{
	data->target.long_size = long_size_of(data);
	data->target.page_size = data->tracing.page_size;
}

void perfdata_free(struct perfdata *data)
{
	vector_for_each(event, &data->events)
		buffer_free(&event->ids);
	vector_free(&data->events);
	vector_free(&data->images);
	buffer_free(&data->command_line);
	buffer_free(&data->simpleperf.formats);
	buffer_free(&data->simpleperf.kallsyms);
	buffer_free(&data->simpleperf.joined);
	tracing_data_free(&data->tracing);
}

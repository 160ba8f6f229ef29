#include "host/sources/perfdata/simpleperf.h"

enum {
	SIMPLEPERF_KERNEL_SYMBOLS = 32769,
	/* A record that is too large for its header's size comes in parts. */
	SIMPLEPERF_PART = 32772,
	SIMPLEPERF_END_OF_PARTS = 32773,
};

/* A compressed file could expand to parts without end. */
#define MAX_JOINED_SIZE (256 * MIB)

/* Either kind of record holds a size and that many bytes. */
static struct bytes contents_of(const struct perf_record *record)
{
	struct cursor body = cursor_over(record->body, record->big_endian);

	return cursor_bytes(&body, cursor_u32(&body));
}

/* Known by its contents, since its type has changed between versions. */
bool simpleperf_holds_formats(const struct perf_record *record)
{
	struct bytes contents = contents_of(record);

	return contents.size >= strlen(TRACING_MAGIC) &&
	       memcmp(contents.data, TRACING_MAGIC, strlen(TRACING_MAGIC)) == 0;
}

/* The contents are copied, because the record may have been expanded or joined. */
static bool read_whole_record(struct perfdata *data, const struct perf_record *record)
{
	struct simpleperf_records *own = &data->simpleperf;
	struct bytes contents = contents_of(record);

	if (simpleperf_holds_formats(record) && !own->formats.size) {
		buffer_add(&own->formats, contents.data, contents.size);
		perfdata_read_feature(data, FEATURE_TRACING_DATA, buffer_bytes(&own->formats));
		return true;
	}
	if (record->type == SIMPLEPERF_KERNEL_SYMBOLS && !own->kallsyms.size) {
		buffer_add(&own->kallsyms, contents.data, contents.size);
		tracing_data_add_file(&data->tracing, tw_KernelFile_Kind_KALLSYMS,
				      buffer_bytes(&own->kallsyms));
		return true;
	}
	return false;
}

static bool read_joined_record(struct perfdata *data, bool big_endian)
{
	struct cursor joined = cursor_over(buffer_bytes(&data->simpleperf.joined), big_endian);
	struct perf_record record = {.type = cursor_u32(&joined), .big_endian = big_endian};

	cursor_u32(&joined); /* its size */
	record.body = cursor_bytes(&joined, cursor_left(&joined));
	return read_whole_record(data, &record);
}

void simpleperf_read_record(struct perfdata *data, const struct perf_record *record)
{
	struct simpleperf_records *own = &data->simpleperf;

	if (record->type == SIMPLEPERF_PART) {
		if (own->joined.size < MAX_JOINED_SIZE)
			buffer_add(&own->joined, record->body.data, record->body.size);
		own->parts++;
	} else if (record->type == SIMPLEPERF_END_OF_PARTS) {
		if (read_joined_record(data, record->big_endian))
			own->understood += own->parts + 1;
		own->parts = 0;
		buffer_free(&own->joined);
	} else if (read_whole_record(data, record) && record->type > TOOL_LAST_KNOWN) {
		own->understood++;
	}
}

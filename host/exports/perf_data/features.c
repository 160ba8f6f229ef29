/* Writes the header of a perf.data file, and the feature sections after its records. */
#include "host/base/text.h"
#include "host/exports/perf_data/writer.h"
#include "host/exports/trace_dat/tracing_data.h"

enum {
	DEFAULT_PAGE_SIZE = 4096,
	CLOCK_DATA_VERSION = 1
};

/* Each of these adds one feature's contents, or nothing if the recording lacks them. */

static void add_string(struct perf_builder *out, const char *text)
{
	size_t size = strlen(text) + 1, room = ALIGN_UP(size, 64);

	perf_add_u32(out, (uint32_t)room);
	buffer_add(out->out, text, size);
	buffer_fill(out->out, 0, room - size);
}

static void add_tracing_data(const struct perf_writer *writer, struct perf_builder *out)
{
	struct target native = *writer->target;
	struct page_layout layout = {native.about.long_size, DEFAULT_PAGE_SIZE};

	native.about.big_endian = NATIVE_ORDER;
	if (writer->has_tracepoints)
		write_tracing_data(&native, "0.6", layout, &(struct map){0}, out->out);
}

static void add_build_id(struct perf_builder *out, const char *path, struct bytes id, bool kernel)
{
	uint8_t room[PERF_BUILD_ID_ROOM] = {0};

	if (!id.size || id.size > PERF_BUILD_ID_SIZE)
		return;
	memcpy(room, id.data, id.size);
	room[PERF_BUILD_ID_SIZE] = (uint8_t)id.size;
	perf_begin(out, 0,
		   PERF_MISC_BUILD_ID_SIZE |
			   (kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER));
	perf_add_u32(out, UINT32_MAX);
	buffer_add(out->out, room, sizeof(room));
	perf_add_string(out, path);
	perf_end(out);
}

static void add_build_ids(const struct perf_writer *writer, struct perf_builder *out)
{
	const tw_Target *about = &writer->target->about;

	add_build_id(out, KERNEL_IMAGE_NAME,
		     (struct bytes){about->kernel_build_id.bytes, about->kernel_build_id.size},
		     true);
	vector_for_each(item, &writer->replay.files) {
		const struct mapped_file *file = *item;

		if (!starts_with(file->path, KERNEL_IMAGE_NAME))
			add_build_id(out, file->path,
				     (struct bytes){file->identity.build_id.bytes,
						    file->identity.build_id.size},
				     strstr(file->path, ".ko") != NULL);
	}
}

static void add_hostname(const struct perf_writer *writer, struct perf_builder *out)
{
	const struct target *target = writer->target;

	add_string(out, target->about.hostname[0] ? target->about.hostname : target->name);
}

static void add_release(const struct perf_writer *writer, struct perf_builder *out)
{
	add_string(out, writer->target->about.kernel);
}

static void add_arch(const struct perf_writer *writer, struct perf_builder *out)
{
	if (writer->target->about.machine[0])
		add_string(out, writer->target->about.machine);
}

static void add_cpu_count(const struct perf_writer *writer, struct perf_builder *out)
{
	perf_add_u32(out, (uint32_t)MAX(writer->target->cpu_count, 1));
	perf_add_u32(out, (uint32_t)MAX(writer->target->cpu_count, 1));
}

static void add_event_names(const struct perf_writer *writer, struct perf_builder *out)
{
	perf_add_u32(out, (uint32_t)writer->events.count);
	perf_add_u32(out, BUILT_ATTR_SIZE);
	vector_for_each(event, &writer->events) {
		perf_add_attr(out, &(*event)->attr);
		perf_add_u32(out, 1);
		add_string(out, (*event)->name);
		perf_add_u64(out, (*event)->id);
	}
}

/* By more than it could have drifted. */
static bool wall_clock_steps(const struct target *target, uint64_t from)
{
	const uint64_t tolerance = 100 * MILLISECOND;

	for (struct wall_span span = target_wall_span(target, from), next; span.to != UINT64_MAX;
	     span = next) {
		next = target_wall_span(target, span.to);
		if (MIN(next.offset - span.offset, span.offset - next.offset) > tolerance)
			return true;
	}
	return false;
}

static void add_clock_data(const struct perf_writer *writer, struct perf_builder *out)
{
	uint64_t wall = target_wall_time(writer->target, writer->first_time);

	if (!wall)
		return;
	if (wall_clock_steps(writer->target, writer->first_time)) {
		warn_user("%s: the wall clock was stepped, which perf.data cannot say; it gets no "
			  "time of day",
			  writer->target->name);
		return;
	}
	perf_add_u32(out, CLOCK_DATA_VERSION);
	perf_add_u32(out, CLOCK_MONOTONIC_RAW);
	perf_add_u64(out, wall);
	perf_add_u64(out, writer->first_time);
}

static const struct {
	enum perf_feature number; /* rising */
	void (*add)(const struct perf_writer *writer, struct perf_builder *out);
} features[] = {
	{FEATURE_TRACING_DATA, add_tracing_data},
	{FEATURE_BUILD_ID, add_build_ids},
	{FEATURE_HOSTNAME, add_hostname},
	{FEATURE_OS_RELEASE, add_release},
	{FEATURE_ARCH, add_arch},
	{FEATURE_CPU_COUNT, add_cpu_count},
	{FEATURE_EVENT_NAMES, add_event_names},
	{FEATURE_CLOCK_DATA, add_clock_data},
};

static uint64_t file_offset(const struct perf_writer *writer)
{
	return writer->analysis->output->written + writer->analysis->output->buffer.size;
}

/* Returns the set of those added. */
static uint64_t add_features(struct perf_writer *writer)
{
	struct buffer contents[ARRAY_SIZE(features)] = {0};
	uint64_t present = 0, offset = file_offset(writer);

	for (size_t i = 0; i < ARRAY_SIZE(features); i++) {
		features[i].add(writer, &(struct perf_builder){&contents[i], NATIVE_ORDER, 0});
		present |= (uint64_t)(contents[i].size > 0) << features[i].number;
		offset += contents[i].size ? PERF_SECTION_SIZE : 0;
	}
	for (size_t i = 0; i < ARRAY_SIZE(features); i++) {
		if (!contents[i].size)
			continue;
		perf_add_u64(&writer->builder, offset);
		perf_add_u64(&writer->builder, contents[i].size);
		offset += contents[i].size;
	}
	for (size_t i = 0; i < ARRAY_SIZE(features); i++) {
		buffer_add(writer->builder.out, contents[i].data, contents[i].size);
		buffer_free(&contents[i]);
	}
	return present;
}

/* Returns the table's offset. */
static uint64_t add_event_table(struct perf_writer *writer)
{
	uint64_t ids = file_offset(writer);

	vector_for_each(event, &writer->events)
		perf_add_u64(&writer->builder, (*event)->id);
	uint64_t table = file_offset(writer);

	for (size_t i = 0; i < writer->events.count; i++) {
		perf_add_attr(&writer->builder, &writer->events.items[i]->attr);
		perf_add_u64(&writer->builder, ids + i * sizeof(uint64_t));
		perf_add_u64(&writer->builder, sizeof(uint64_t));
	}
	return table;
}

bool perf_writer_finish(struct perf_writer *writer, struct error *error)
{
	struct output *output = writer->analysis->output;
	uint64_t records_end = file_offset(writer), present = add_features(writer);
	uint64_t entry_size = BUILT_ATTR_SIZE + PERF_SECTION_SIZE;
	const uint64_t header[PERF_FILE_HEADER_SIZE / sizeof(uint64_t)] = {
		PERF_FILE_MAGIC,
		PERF_FILE_HEADER_SIZE,
		entry_size,
		add_event_table(writer),
		entry_size * writer->events.count,
		PERF_FILE_HEADER_SIZE,
		records_end - PERF_FILE_HEADER_SIZE,
		0,
		0,
		present,
	};

	/* A failed flush is reported when the output is closed. */
	return !output_flush(output) ||
	       pwrite(output->fd, header, sizeof(header), 0) == sizeof(header) ||
	       fail_errno(error, "cannot write %s", output->path ? output->path : "to stdout");
}

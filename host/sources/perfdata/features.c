/* Reads the feature sections of a perf.data file, which describe its machine and events. */
#include <stdio.h>

#include "common/cpuset.h"
#include "host/sources/perfdata/layout.h"

/* A length, and that many bytes padded with NULs. */
static const char *read_string(struct cursor *cursor)
{
	struct cursor text = cursor_over(cursor_bytes(cursor, cursor_u32(cursor)), false);

	return cursor_string(&text);
}

static void set_kernel_build_id(struct perfdata *data, struct bytes id)
{
	data->target.kernel_build_id.size = (pb_size_t)id.size;
	memcpy(data->target.kernel_build_id.bytes, id.data, id.size);
}

void perfdata_add_build_id(struct perfdata *data, const struct perf_record *record)
{
	struct cursor body = cursor_over(record->body, record->big_endian);
	unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;

	cursor_u32(&body); /* pid */
	struct bytes id = cursor_bytes(&body, PERF_BUILD_ID_ROOM);
	struct perfdata_image image = {.path = cursor_string(&body)};

	if (body.overrun || mode == PERF_RECORD_MISC_GUEST_KERNEL ||
	    mode == PERF_RECORD_MISC_GUEST_USER)
		return;
	size_t size = PERF_BUILD_ID_SIZE;

	if (record->misc & PERF_MISC_BUILD_ID_SIZE)
		size = MIN(size, id.data[PERF_BUILD_ID_SIZE]);
	/* Older files pad a short id with zeros. */
	while (!(record->misc & PERF_MISC_BUILD_ID_SIZE) && size &&
	       !load_u32(id.data + size - 4, false))
		size -= 4;
	image.identity.build_id.size = (pb_size_t)size;
	memcpy(image.identity.build_id.bytes, id.data, size);
	if (strcmp(image.path, KERNEL_IMAGE_NAME) == 0)
		set_kernel_build_id(data, (struct bytes){id.data, size});
	vector_push(&data->images, image);
}

void perfdata_read_kernel_map(struct perfdata *data, const struct perf_record *record)
{
	struct perf_mmap map;

	if (record->type == PERF_RECORD_MMAP2 &&
	    (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL &&
	    perf_mmap_parse(record, &map) && map.build_id.size &&
	    starts_with(map.path, KERNEL_IMAGE_NAME))
		set_kernel_build_id(data, map.build_id);
}

static void read_cpu_count(struct perfdata *data, struct cursor *cursor)
{
	uint32_t count = cursor_u32(cursor), online = cursor_u32(cursor);

	count = MAX(count, online);
	if (count && count <= MAX_CPUS)
		snprintf(data->target.possible_cpus, sizeof(data->target.possible_cpus), "0-%u",
			 count - 1);
}

static void read_command_line(struct perfdata *data, struct cursor *cursor)
{
	for (uint32_t count = cursor_u32(cursor); count && !cursor->overrun; count--) {
		buffer_add_text(&data->command_line, data->command_line.size ? " " : "");
		buffer_add_text(&data->command_line, read_string(cursor));
	}
}

static void read_event_names(struct perfdata *data, struct cursor *cursor)
{
	uint32_t count = cursor_u32(cursor), attr_size = cursor_u32(cursor);

	for (size_t i = 0; i < MIN(count, data->events.count); i++) {
		cursor_skip(cursor, attr_size);
		uint32_t id_count = cursor_u32(cursor);

		COPY_TEXT(data->events.items[i].about.name, read_string(cursor));
		cursor_array(cursor, id_count, sizeof(uint64_t));
	}
}

static void read_groups(struct perfdata *data, struct cursor *cursor)
{
	size_t next = 0;

	for (uint32_t count = cursor_u32(cursor); count && !cursor->overrun; count--) {
		read_string(cursor);
		uint32_t leader = cursor_u32(cursor), members = cursor_u32(cursor);

		for (next = MAX(next, leader); next < data->events.count && next - leader < members;
		     next++)
			data->events.items[next].about.leader = leader;
	}
}

static void read_tracing_data(struct perfdata *data, struct cursor *cursor)
{
	/* Old files end before the task names; what came before those is good. */
	if (tracing_data_read_start(&data->tracing, cursor))
		tracing_data_read_parts(&data->tracing, cursor);
}

void perfdata_read_feature(struct perfdata *data, uint64_t feature, struct bytes contents)
{
	struct cursor cursor = cursor_over(contents, data->target.big_endian);
	struct perf_record record;

	switch (feature) {
	case FEATURE_TRACING_DATA:
		read_tracing_data(data, &cursor);
		break;
	case FEATURE_BUILD_ID:
		while (perf_record_next(&cursor, &record))
			perfdata_add_build_id(data, &record);
		break;
	case FEATURE_HOSTNAME:
		COPY_TEXT(data->target.hostname, read_string(&cursor));
		break;
	case FEATURE_OS_RELEASE:
		COPY_TEXT(data->target.kernel, read_string(&cursor));
		break;
	case FEATURE_ARCH:
		COPY_TEXT(data->target.machine, read_string(&cursor));
		break;
	case FEATURE_CPU_COUNT:
		read_cpu_count(data, &cursor);
		break;
	case FEATURE_COMMAND_LINE:
		read_command_line(data, &cursor);
		break;
	case FEATURE_EVENT_NAMES:
		read_event_names(data, &cursor);
		break;
	case FEATURE_GROUPS:
		read_groups(data, &cursor);
		break;
	case FEATURE_FOLDER:
		data->is_folder = true;
		break;
	case FEATURE_CLOCK_DATA:
		cursor_u64(&cursor); /* version and clock */
		data->started.wall_time = cursor_u64(&cursor);
		data->started.time = cursor_u64(&cursor);
		break;
	default:
		break;
	}
}

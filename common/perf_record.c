#include "common/perf_record.h"

#include "common/util.h"

void perf_attr_parse(struct bytes bytes, bool big_endian, tw_PerfAttr *attr)
{
	struct cursor cursor = cursor_over(bytes, big_endian);

	attr->type = cursor_u32(&cursor);
	cursor_u32(&cursor); /* size */
	attr->config = cursor_u64(&cursor);
	attr->sample_period = cursor_u64(&cursor);
	attr->sample_type = cursor_u64(&cursor);
	attr->read_format = cursor_u64(&cursor);
	attr->flags = cursor_u64(&cursor);
	if (big_endian)
		attr->flags = perf_flags_mirror(attr->flags, false);
	cursor_u32(&cursor); /* wakeup */
	attr->bp_type = cursor_u32(&cursor);
	attr->config1 = cursor_u64(&cursor);
	attr->config2 = cursor_u64(&cursor);
	attr->branch_sample_type = cursor_u64(&cursor);
	attr->sample_regs_user = cursor_u64(&cursor);
	attr->sample_stack_user = cursor_u32(&cursor);
	attr->clockid = (int32_t)cursor_u32(&cursor);
	attr->sample_regs_intr = cursor_u64(&cursor);
	cursor_u32(&cursor); /* aux_watermark */
	attr->sample_max_stack = cursor_u16(&cursor);
}

bool perf_mmap_parse(const struct perf_record *record, struct perf_mmap *map)
{
	struct cursor cursor = cursor_over(record->body, record->big_endian);

	*map = (struct perf_mmap){.pid = (int)cursor_u32(&cursor)};
	cursor_u32(&cursor); /* thread */
	map->start = cursor_u64(&cursor);
	map->size = cursor_u64(&cursor);
	map->offset = cursor_u64(&cursor);
	if (record->type == PERF_RECORD_MMAP2) {
		if (record->misc & PERF_MISC_MMAP_BUILD_ID) {
			size_t size = cursor_u8(&cursor);

			cursor_skip(&cursor, 3);
			map->build_id = cursor_bytes(&cursor, PERF_BUILD_ID_SIZE);
			map->build_id.size = MIN(map->build_id.size, size);
		} else {
			map->device = (uint64_t)cursor_u32(&cursor) << 32;
			map->device |= cursor_u32(&cursor);
			map->inode = cursor_u64(&cursor);
			cursor_u64(&cursor); /* the inode's generation */
		}
		cursor_u64(&cursor); /* protection and flags */
	}
	map->path = cursor_string(&cursor);
	return !cursor.overrun;
}

bool perf_task_parse(const struct perf_record *record, struct perf_task *task)
{
	struct cursor cursor = cursor_over(record->body, record->big_endian);

	*task = (struct perf_task){.pid = (int)cursor_u32(&cursor)};
	if (record->type == PERF_RECORD_COMM) {
		task->tid = (int)cursor_u32(&cursor);
		task->name = cursor_string(&cursor);
	} else {
		task->parent_pid = (int)cursor_u32(&cursor);
		task->tid = (int)cursor_u32(&cursor);
		task->parent_tid = (int)cursor_u32(&cursor);
		task->time = cursor_left(&cursor) ? cursor_u64(&cursor) : 0;
	}
	return !cursor.overrun;
}

uint64_t perf_lost_count(const struct perf_record *record)
{
	struct cursor cursor = cursor_over(record->body, record->big_endian);

	if (record->type == PERF_RECORD_LOST)
		cursor_u64(&cursor); /* id */
	return cursor_u64(&cursor);
}

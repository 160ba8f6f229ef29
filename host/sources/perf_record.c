#include "host/sources/perf_record.h"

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

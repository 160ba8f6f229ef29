#include "host/layouts/perf_builder.h"

static void pad(struct perf_builder *builder)
{
	buffer_fill(builder->out, 0, -(builder->out->size - builder->start) % sizeof(uint64_t));
}

void perf_begin(struct perf_builder *builder, uint32_t type, uint16_t misc)
{
	builder->start = builder->out->size;
	perf_add_u32(builder, type);
	perf_add_u32(builder, builder->big_endian ? (uint32_t)misc << 16 : misc);
}

void perf_add_string(struct perf_builder *builder, const char *text)
{
	buffer_add(builder->out, text, strlen(text) + 1);
	pad(builder);
}

bool perf_end(struct perf_builder *builder)
{
	size_t size = builder->out->size - builder->start;

	if (size > UINT16_MAX) {
		builder->out->size = builder->start;
		return false;
	}
	store_u16(builder->out->data + builder->start + 6, (uint16_t)size, builder->big_endian);
	return true;
}

static void add_origin(struct perf_builder *builder, const struct perf_origin *origin,
		       uint64_t fields)
{
	perf_add_u32(builder, (uint32_t)origin->pid);
	perf_add_u32(builder, (uint32_t)origin->tid);
	perf_add_u64(builder, origin->time);
	if (fields & PERF_SAMPLE_ADDR)
		perf_add_u64(builder, 0);
	if (fields & PERF_SAMPLE_CPU) {
		perf_add_u32(builder, (uint32_t)origin->cpu);
		perf_add_u32(builder, 0);
	}
}

bool perf_end_with_origin(struct perf_builder *builder, const struct perf_origin *origin)
{
	add_origin(builder, origin, PERF_SAMPLE_CPU);
	perf_add_u64(builder, origin->id);
	return perf_end(builder);
}

void perf_begin_sample(struct perf_builder *builder, const tw_PerfAttr *attr, bool in_kernel,
		       const struct perf_origin *origin, uint64_t address, uint64_t period)
{
	perf_begin(builder, PERF_RECORD_SAMPLE,
		   in_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER);
	perf_add_u64(builder, origin->id);
	perf_add_u64(builder, address);
	add_origin(builder, origin, attr->sample_type);
	perf_add_u64(builder, period);
}

void perf_add_read_header(struct perf_builder *builder, size_t count, uint64_t time_enabled,
			  uint64_t time_running)
{
	perf_add_u64(builder, count);
	perf_add_u64(builder, time_enabled);
	perf_add_u64(builder, time_running);
}

uint8_t *perf_add_raw(struct perf_builder *builder, struct bytes payload)
{
	perf_add_u32(builder, (uint32_t)(ALIGN_UP(payload.size + 4, sizeof(uint64_t)) - 4));
	size_t offset = builder->out->size;

	buffer_add(builder->out, payload.data, payload.size);
	pad(builder);
	return (uint8_t *)builder->out->data + offset;
}

void perf_add_attr(struct perf_builder *builder, const tw_PerfAttr *attr)
{
	size_t end = builder->out->size + BUILT_ATTR_SIZE;

	perf_add_u32(builder, attr->type);
	perf_add_u32(builder, BUILT_ATTR_SIZE);
	perf_add_u64(builder, attr->config);
	perf_add_u64(builder, attr->sample_period);
	perf_add_u64(builder, attr->sample_type);
	perf_add_u64(builder, attr->read_format);
	perf_add_u64(builder,
		     builder->big_endian ? perf_flags_mirror(attr->flags, true) : attr->flags);
	perf_add_u32(builder, 0); /* wakeup */
	perf_add_u32(builder, attr->bp_type);
	perf_add_u64(builder, attr->config1);
	perf_add_u64(builder, attr->config2);
	perf_add_u64(builder, attr->branch_sample_type);
	perf_add_u64(builder, attr->sample_regs_user);
	perf_add_u32(builder, attr->sample_stack_user);
	perf_add_u32(builder, (uint32_t)attr->clockid);
	perf_add_u64(builder, attr->sample_regs_intr);
	perf_add_u32(builder, 0); /* aux_watermark */
	buffer_add_uint(builder->out, attr->sample_max_stack, 2, builder->big_endian);
	buffer_fill(builder->out, 0, end - builder->out->size);
}

tw_PerfAttr perf_tracking_attr(void)
{
	return (tw_PerfAttr){
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_period = 1,
		.sample_type = BUILT_SAMPLE_FIELDS,
		.read_format = BUILT_READ_FORMAT,
		.flags = ATTR_SAMPLE_ID_ALL | ATTR_MMAP | ATTR_MMAP2 | ATTR_COMM | ATTR_COMM_EXEC |
			 ATTR_TASK,
	};
}

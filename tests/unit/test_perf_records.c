#include "host/layouts/perf_builder.h"
#include "tests/unit/unit.h"

static void add_if(struct perf_builder *builder, uint64_t present, uint64_t value)
{
	if (present)
		perf_add_u64(builder, value);
}

static void add_read(struct perf_builder *builder, uint64_t format, size_t count)
{
	bool group = format & PERF_FORMAT_GROUP;

	perf_add_u64(builder, group ? count : 100);
	add_if(builder, format & PERF_FORMAT_TOTAL_TIME_ENABLED, 7);
	add_if(builder, format & PERF_FORMAT_TOTAL_TIME_RUNNING, 5);
	for (size_t i = 0; i < (group ? count : 1); i++) {
		add_if(builder, group, 100 + i);
		add_if(builder, format & PERF_FORMAT_ID, 200 + i);
		add_if(builder, format & READ_FORMAT_LOST, 300 + i);
	}
}

static void check_read(uint64_t format, size_t count, bool big_endian)
{
	AUTO(buffer_free) struct buffer bytes = {0};
	struct perf_read read;

	add_read(&(struct perf_builder){&bytes, big_endian, 0}, format, count);
	struct cursor cursor = cursor_over(buffer_bytes(&bytes), big_endian);

	CU_ASSERT_EQUAL(bytes.size, perf_read_size(format, count));
	CU_ASSERT_FATAL(perf_read_parse(&cursor, format, &read));
	CU_ASSERT_EQUAL(cursor_left(&cursor), 0);
	CU_ASSERT_EQUAL(read.count, format & PERF_FORMAT_GROUP ? count : 1);
	CU_ASSERT_EQUAL(read.time_enabled, format & PERF_FORMAT_TOTAL_TIME_ENABLED ? 7 : 0);
	CU_ASSERT_EQUAL(read.time_running, format & PERF_FORMAT_TOTAL_TIME_RUNNING ? 5 : 0);
	for (size_t i = 0; i < read.count; i++) {
		struct perf_read_value value = perf_read_value(&read, i);

		CU_ASSERT_EQUAL(value.value, 100 + i);
		CU_ASSERT_EQUAL(value.id, format & PERF_FORMAT_ID ? 200 + i : 0);
		CU_ASSERT_EQUAL(value.lost, format & READ_FORMAT_LOST ? 300 + i : 0);
	}
	bytes.size--;
	cursor = cursor_over(buffer_bytes(&bytes), big_endian);
	CU_ASSERT_FALSE(perf_read_parse(&cursor, format, &read));
}

TEST(every_read_format_parses_in_both_orders)
{
	for (uint64_t format = 0; format < 32; format++) {
		for (size_t count = 1; count <= 5; count++) {
			check_read(format, count, false);
			check_read(format, count, true);
		}
	}
}

static void add_pair_if(struct perf_builder *builder, uint64_t present, uint32_t a, uint32_t b)
{
	if (present) {
		perf_add_u32(builder, a);
		perf_add_u32(builder, b);
	}
}

static void add_variable_parts(struct perf_builder *builder, const tw_PerfAttr *attr)
{
	uint64_t type = attr->sample_type;

	if (type & PERF_SAMPLE_READ)
		add_read(builder, attr->read_format, 2);
	for (int i = 0; i < 3; i++)
		add_if(builder, type & PERF_SAMPLE_CALLCHAIN, 2);
	if (type & PERF_SAMPLE_RAW)
		perf_add_raw(builder, (struct bytes){(const uint8_t *)"raw", 4});
	for (int i = 0; i < 4; i++)
		add_if(builder, type & PERF_SAMPLE_BRANCH_STACK, 1);
	for (int i = 0; i < 3; i++)
		add_if(builder, type & PERF_SAMPLE_REGS_USER, PERF_SAMPLE_REGS_ABI_64);
	if (type & PERF_SAMPLE_STACK_USER) {
		perf_add_u64(builder, 16);
		buffer_add(builder->out, "valid part stale", 16);
		perf_add_u64(builder, 10);
	}
}

static void add_sample(struct perf_builder *builder, const tw_PerfAttr *attr)
{
	uint64_t type = attr->sample_type;

	perf_begin(builder, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER);
	add_if(builder, type & PERF_SAMPLE_IDENTIFIER, 11);
	add_if(builder, type & PERF_SAMPLE_IP, 12);
	add_pair_if(builder, type & PERF_SAMPLE_TID, 13, 14);
	add_if(builder, type & PERF_SAMPLE_TIME, UINT64_C(1) << 40);
	add_if(builder, type & PERF_SAMPLE_ADDR, 99);
	add_if(builder, type & PERF_SAMPLE_ID, 11);
	add_if(builder, type & PERF_SAMPLE_STREAM_ID, 99);
	add_pair_if(builder, type & PERF_SAMPLE_CPU, 15, 0);
	add_if(builder, type & PERF_SAMPLE_PERIOD, 16);
	add_variable_parts(builder, attr);
	perf_end(builder);
}

static void check_sample(const struct perf_record *record, const tw_PerfAttr *attr)
{
	uint64_t type = attr->sample_type;
	struct perf_sample sample;

	CU_ASSERT_FATAL(perf_sample_parse(record, attr, &sample));
	CU_ASSERT_EQUAL(perf_record_id(record, attr),
			type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID) ? 11 : 0);
	CU_ASSERT_EQUAL(sample.address, type & PERF_SAMPLE_IP ? 12 : 0);
	CU_ASSERT_EQUAL(sample.origin.tid, type & PERF_SAMPLE_TID ? 14 : -1);
	CU_ASSERT_EQUAL(sample.origin.time, type & PERF_SAMPLE_TIME ? UINT64_C(1) << 40 : 0);
	CU_ASSERT_EQUAL(sample.origin.cpu, type & PERF_SAMPLE_CPU ? 15 : -1);
	CU_ASSERT_EQUAL(sample.period, type & PERF_SAMPLE_PERIOD ? 16 : attr->sample_period);
	CU_ASSERT_EQUAL(sample.callchain.size, type & PERF_SAMPLE_CALLCHAIN ? 16 : 0);
	CU_ASSERT(!(type & PERF_SAMPLE_RAW) || memcmp(sample.raw.data, "raw", 4) == 0);
	CU_ASSERT_EQUAL(sample.registers.size, type & PERF_SAMPLE_REGS_USER ? 16 : 0);
	CU_ASSERT_EQUAL(sample.stack.size, type & PERF_SAMPLE_STACK_USER ? 10 : 0);
	CU_ASSERT_FALSE(sample.stack_full);
}

TEST(any_sample_type_parses_and_any_shortened_sample_is_refused)
{
	unsigned seed = 1;

	for (int round = 0; round < 3000; round++) {
		AUTO(buffer_free) struct buffer bytes = {0};
		tw_PerfAttr attr = {
			.sample_period = 17, .sample_regs_user = 5, .sample_stack_user = 16};
		struct perf_record record;
		struct perf_sample sample;

		attr.sample_type = (uint64_t)rand_r(&seed) & (0x3fff | PERF_SAMPLE_IDENTIFIER);
		attr.read_format = (uint64_t)rand_r(&seed) % 32;
		add_sample(&(struct perf_builder){&bytes, round % 2, 0}, &attr);
		struct cursor cursor = cursor_over(buffer_bytes(&bytes), round % 2);

		CU_ASSERT_FATAL(perf_record_next(&cursor, &record));
		check_sample(&record, &attr);
		if (!record.body.size)
			continue;
		record.body.size = (size_t)rand_r(&seed) % record.body.size;
		CU_ASSERT_FALSE(perf_sample_parse(&record, &attr, &sample));
	}
}

TEST(a_big_endian_attr_keeps_its_flags)
{
	AUTO(buffer_free) struct buffer bytes = {0};
	tw_PerfAttr given = perf_tracking_attr(), read = {0};

	given.sample_max_stack = 3;
	perf_add_attr(&(struct perf_builder){&bytes, true, 0}, &given);
	/* sample_id_all is the 19th bit-field, counted from the top of the word at offset 40. */
	CU_ASSERT(bytes.data[42] & 0x20);
	perf_attr_parse(buffer_bytes(&bytes), true, &read);
	CU_ASSERT_EQUAL(read.flags, given.flags);
	CU_ASSERT_EQUAL(read.sample_max_stack, 3);
	bytes.size = PERF_SMALLEST_ATTR;
	perf_attr_parse(buffer_bytes(&bytes), true, &read);
	CU_ASSERT_EQUAL(read.sample_type, given.sample_type);
	CU_ASSERT_EQUAL(read.sample_max_stack, 0);
}

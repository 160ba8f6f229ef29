#include "agent/perf/records.h"

#include "agent/link/outbox.h"
#include "agent/target/images.h"
#include "agent/target/jit.h"
#include "agent/target/user_chain.h"
#include "agent/target/user_code.h"
#include "common/perf_sample.h"
#include "common/second_dump.h"
#include "common/util.h"
#include "config.h"

/* One pass over one ring. */
struct reading {
	struct record_sender *sender;
	int cpu;
	enum ring_kind kind;
};

/* Every event has these fields, so this finds a record's id, task and time without its own. */
static const tw_PerfAttr any_event = {.sample_type = COMMON_SAMPLE_TYPE,
				      .flags = ATTR_SAMPLE_ID_ALL};

bool records_open(struct record_sender *sender, struct event_set *set)
{
	sender->set = set;
	sender->registers = arch_user_registers(set->scope->target.machine);
	sender->packer = sample_packer_new(NATIVE_ORDER);
	return sender->packer;
}

void records_close(struct record_sender *sender)
{
	sample_packer_free(sender->packer);
	if (CONFIG_FAULTS)
		faults_close(&sender->faults);
}

static struct bytes bytes_of(const struct perf_record *record)
{
	return (struct bytes){record->body.data - PERF_HEADER_SIZE,
			      record->body.size + PERF_HEADER_SIZE};
}

static const struct event *event_of(const struct reading *reading, const struct perf_record *record)
{
	return event_set_by_id(reading->sender->set, perf_record_id(record, &any_event));
}

static void send_overrun(const struct reading *reading, uint64_t time, uint64_t count)
{
	uint64_t stopped_at = reading->sender->set->scope->stopped_at;

	outbox_loss((tw_Loss){.cause = reading->kind == RING_TRACKING
					       ? tw_Loss_Cause_TRACKING_OVERRUN
					       : tw_Loss_Cause_PERF_OVERRUN,
			      .time = stopped_at ? MIN(time, stopped_at) : time,
			      .cpu = reading->cpu,
			      .count = count});
}

static void send_loss(const struct reading *reading, const struct perf_record *record)
{
	struct perf_origin origin;

	perf_origin_parse(record, &any_event, &origin);
	send_overrun(reading, origin.time, perf_lost_count(record));
}

static void send_packed(const struct reading *reading, struct bytes record,
			const struct sample_shape *shape)
{
	struct record_sender *sender = reading->sender;
	uint8_t *out =
		outbox_reserve(FRAME_SAMPLES, 0, reading->cpu, packed_size_limit(record.size));

	if (sender->packer_key != outbox_key_count())
		sample_packer_reset(sender->packer);
	sender->packer_key = outbox_key_count();
	outbox_commit(sample_pack(sender->packer, record, shape, out));
}

/* The ring cannot be written to, so this makes a copy, which lasts until the next call. */
static struct bytes without_data(const struct record_sender *sender, struct bytes record,
				 const struct perf_sample *sample, struct sample_shape *shape,
				 const struct event *event)
{
	static _Alignas(uint64_t) uint8_t copy[PERF_RECORD_MAX_SIZE];
	static struct code_span goroutine;
	struct stack_filter filter = user_code_filter(
		shape->stack_pointer, sample->register_abi == PERF_SAMPLE_REGS_ABI_32,
		sender->set->scope->target.machine);

	filter.counts = sender->registers.counts;
	/* A crash may have jumped anywhere. */
	filter.whole = event->crashes ? sender->registers.program_counters : 0;
	if (event->crashes && filter.is_32_bit && sender->registers.narrow_program_counter)
		filter.whole |= UINT32_C(1) << sender->registers.narrow_program_counter;
	if (CONFIG_SECOND_DUMPS) {
		filter.goroutine = goroutine;
		goroutine = goroutine_told_by(&event->about.attr, sample, NATIVE_ORDER);
	}
	filter_sample(&filter, record, sample, copy);
	return user_chain_trim(&sender->registers, record, sample, copy, shape);
}

static void note_address(const struct record_sender *sender, const struct perf_sample *sample)
{
	size_t at = sender->registers.program_counter * sizeof(uint64_t);

	if (at && at < sample->registers.size && sample->register_abi == PERF_SAMPLE_REGS_ABI_64)
		jit_note_sample((uint32_t)sample->origin.pid,
				load_u64(sample->registers.data + at, NATIVE_ORDER),
				sample->origin.time);
}

static void send_sample(const struct reading *reading, struct perf_record *record)
{
	const struct scope *scope = reading->sender->set->scope;
	const struct event *event = event_of(reading, record);
	struct bytes bytes = bytes_of(record);
	struct sample_shape shape = {0};
	struct perf_sample sample;

	if (event && perf_sample_parse(record, &event->about.attr, &sample)) {
		bool is_second = CONFIG_SECOND_DUMPS && is_second_dump(&event->about.attr);

		if (scope->system_wide && ids_has(&scope->excluded, sample.origin.pid))
			return;
		if (MENDS_STACKS && reading->sender->mender && !is_second)
			mender_mend(reading->sender->mender, record, &sample, &event->about.attr);
		if (CONFIG_FAULTS && event->crashes && reading->sender->faults.is_open)
			faults_complete(&reading->sender->faults, record, &sample,
					&event->about.attr);
		bytes = bytes_of(record);
		if (CONFIG_JIT_CODE)
			note_address(reading->sender, &sample);
		shape = sample_shape_of(record, &sample,
					is_second ? 0 : reading->sender->registers.stack_pointer);
		if (CONFIG_STACK_FILTER && !scope->start->keep_stack_data &&
		    (shape.stack_offset || sample.callchain.size))
			bytes = without_data(reading->sender, bytes, &sample, &shape, event);
	}
	send_packed(reading, bytes, &shape);
}

static void note_map(const struct perf_record *record)
{
	struct perf_mmap map;

	if (perf_mmap_parse(record, &map))
		images_note(&(tw_Map){.pid = (uint32_t)map.pid,
				      .start = map.start,
				      .end = map.start + map.size,
				      .offset = map.offset,
				      .device = map.device,
				      .inode = map.inode},
			    map.path, map.build_id);
}

static void note_fork(const struct perf_record *record)
{
	struct perf_task task;

	if (perf_task_parse(record, &task) && task.pid != task.parent_pid)
		jit_note_fork((uint32_t)task.parent_pid, (uint32_t)task.pid);
}

static void follow_thread(const struct reading *reading, const struct perf_record *record)
{
	const struct event *event = event_of(reading, record);
	struct perf_task task;

	if (!event || event->everywhere || !perf_task_parse(record, &task))
		return;
	if (record->type == PERF_RECORD_EXIT)
		event_set_close_thread(reading->sender->set, task.tid);
	else if (event_set_follow_thread(reading->sender->set, task.tid))
		outbox_loss((tw_Loss){.cause = tw_Loss_Cause_LATE_ATTACH,
				      .time = task.time,
				      .cpu = -1,
				      .tid = (uint32_t)task.tid});
}

static void send_tracking(const struct reading *reading, const struct perf_record *record)
{
	struct bytes bytes = bytes_of(record);

	if (record->type == PERF_RECORD_MMAP2)
		note_map(record);
	if (record->type == PERF_RECORD_FORK)
		note_fork(record);
	if (reading->sender->set->following &&
	    (record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT))
		follow_thread(reading, record);
	memcpy(outbox_reserve(FRAME_TRACKING, 0, reading->cpu, bytes.size), bytes.data, bytes.size);
	outbox_commit(bytes.size);
}

static void take_record(void *context, struct bytes bytes)
{
	const struct reading *reading = context;
	struct perf_record record = perf_record_over(bytes, NATIVE_ORDER);

	if (record.type == PERF_RECORD_SAMPLE)
		send_sample(reading, &record);
	else if (record.type == PERF_RECORD_LOST)
		send_loss(reading, &record);
	else if (reading->kind == RING_TRACKING)
		send_tracking(reading, &record);
	else
		send_packed(reading, bytes, &(struct sample_shape){0});
}

static void take_only_loss(void *reading, struct bytes bytes)
{
	struct perf_record record = perf_record_over(bytes, NATIVE_ORDER);

	if (record.type == PERF_RECORD_LOST)
		send_loss(reading, &record);
}

void records_send(struct record_sender *sender, int cpu, enum ring_kind kind)
{
	ring_read(&sender->set->rings[cpu][kind], take_record,
		  &(struct reading){sender, cpu, kind});
}

void records_send_one_sample(void *sender, int cpu)
{
	struct reading reading = {sender, cpu, RING_SAMPLES};

	ring_read_one(&reading.sender->set->rings[cpu][RING_SAMPLES], take_record, &reading);
}

void records_send_last_loss(struct record_sender *sender, int cpu, enum ring_kind kind)
{
	struct ring *ring = &sender->set->rings[cpu][kind];
	struct reading reading = {sender, cpu, kind};

	if (!ring->may_hide_loss)
		return;
	if (ring_shake_out_loss(ring, cpu))
		ring_read(ring, take_only_loss, &reading);
	else
		send_overrun(&reading, clock_now(), 0);
}

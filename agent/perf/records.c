#include "agent/link/outbox.h"
#include "agent/perf/state.h"
#include "agent/target/images.h"
#include "common/util.h"

#ifndef PERF_RECORD_MISC_MMAP_BUILD_ID
#define PERF_RECORD_MISC_MMAP_BUILD_ID (1 << 14)
#endif

enum {
	WORD = sizeof(uint64_t),
	BUILD_ID_ROOM = 20
};

struct reading {
	struct perf *perf;
	int cpu;
	enum ring_kind kind;
};

static const struct perf_event_header *header_of(struct bytes record)
{
	return (const struct perf_event_header *)record.data;
}

static struct cursor body_of(struct bytes record)
{
	struct cursor cursor = cursor_over(record, NATIVE_ORDER);

	cursor_skip(&cursor, sizeof(struct perf_event_header));
	return cursor;
}

static void send_loss(const struct reading *reading, struct bytes record)
{
	uint64_t stopped_at = reading->perf->scope->stopped_at;
	struct cursor body = body_of(record);
	tw_Loss loss = {.cpu = reading->cpu,
			.cause = reading->kind == RING_TRACKING ? tw_Loss_Cause_TRACKING_OVERRUN
								: tw_Loss_Cause_PERF_OVERRUN};

	cursor_skip(&body, WORD); /* id */
	loss.count = cursor_u64(&body);
	cursor_skip(&body, WORD); /* pid, tid */
	loss.time = cursor_u64(&body);
	if (stopped_at)
		loss.time = MIN(loss.time, stopped_at);
	outbox_loss(loss);
}

/* The cursor stands after the sample's tid. */
static void find_user_stack(const struct perf *perf, const tw_PerfAttr *attr, struct cursor body,
			    struct bytes record, struct sample_shape *shape)
{
	const uint64_t single_words = PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR | PERF_SAMPLE_ID |
				      PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD;

	cursor_array(&body, (uint64_t)__builtin_popcountll(attr->sample_type & single_words), WORD);
	if (attr->sample_type & PERF_SAMPLE_READ) {
		struct cursor count = body;

		cursor_skip(&body, perf_read_size(attr->read_format, (size_t)cursor_u64(&count)));
	}
	if (attr->sample_type & PERF_SAMPLE_CALLCHAIN)
		cursor_array(&body, cursor_u64(&body), WORD);
	if (attr->sample_type & PERF_SAMPLE_RAW)
		cursor_skip(&body, cursor_u32(&body));
	shape->registers_offset = (uint32_t)(body.at - record.data);
	if (cursor_u64(&body) != PERF_SAMPLE_REGS_ABI_NONE) {
		struct cursor registers = body;

		cursor_array(&registers, perf->stack_pointer_index, WORD);
		shape->stack_pointer = cursor_u64(&registers);
		cursor_array(&body, (uint64_t)__builtin_popcountll(attr->sample_regs_user), WORD);
	}
	shape->stack_offset = (uint32_t)(body.at - record.data);
	uint64_t room = cursor_u64(&body);

	if (body.overrun || cursor_left(&body) != (room ? room + WORD : 0))
		*shape = (struct sample_shape){0};
}

static void send_packed(const struct reading *reading, struct bytes record,
			const struct sample_shape *shape)
{
	struct perf *perf = reading->perf;
	uint8_t *out =
		outbox_reserve(FRAME_SAMPLES, 0, reading->cpu, packed_size_limit(record.size));

	if (perf->packer_key != outbox_key_count())
		sample_packer_reset(perf->packer);
	perf->packer_key = outbox_key_count();
	outbox_commit(sample_pack(perf->packer, record, shape, out));
}

static void send_sample(const struct reading *reading, struct bytes record)
{
	const struct perf *perf = reading->perf;
	struct cursor body = body_of(record);
	const struct event *event = events_by_id(perf, cursor_u64(&body));
	struct sample_shape shape = {0};

	cursor_skip(&body, WORD); /* ip */
	int pid = (int)cursor_u32(&body);
	uint32_t tid = cursor_u32(&body);

	if (perf->scope->system_wide && ids_has(&perf->scope->excluded, pid))
		return;
	if (event && event->about.attr.sample_type & PERF_SAMPLE_STACK_USER) {
		shape.tid = tid;
		find_user_stack(perf, &event->about.attr, body, record, &shape);
	}
	send_packed(reading, record, &shape);
}

static void note_map(struct bytes record)
{
	struct cursor body = body_of(record);
	tw_Map map = {.pid = cursor_u32(&body)};
	struct bytes build_id = {0};

	cursor_skip(&body, sizeof(uint32_t)); /* tid */
	map.start = cursor_u64(&body);
	map.end = map.start + cursor_u64(&body);
	map.offset = cursor_u64(&body);
	if (header_of(record)->misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
		size_t size = cursor_u8(&body);

		cursor_skip(&body, 3);
		build_id = cursor_bytes(&body, BUILD_ID_ROOM);
		build_id.size = MIN(build_id.size, size);
	} else {
		map.device = (uint64_t)cursor_u32(&body) << 32;
		map.device |= cursor_u32(&body);
		map.inode = cursor_u64(&body);
		cursor_skip(&body, WORD); /* the inode's generation */
	}
	cursor_skip(&body, WORD); /* protection, flags */
	images_note(&map, cursor_string(&body), build_id);
}

static void follow(struct perf *perf, struct bytes record)
{
	const struct event *event =
		events_by_id(perf, load_u64(record.data + record.size - WORD, NATIVE_ORDER));
	struct cursor body = body_of(record);

	cursor_skip(&body, WORD); /* pid, parent's pid */
	uint32_t tid = cursor_u32(&body);

	cursor_skip(&body, sizeof(uint32_t)); /* parent's tid */
	if (!event || event->everywhere)
		return;
	if (header_of(record)->type == PERF_RECORD_EXIT)
		events_close_thread(perf, (int)tid);
	else if (events_follow_thread(perf, (int)tid))
		outbox_loss((tw_Loss){.cause = tw_Loss_Cause_LATE_ATTACH,
				      .time = cursor_u64(&body),
				      .cpu = -1,
				      .tid = tid});
}

static void send_tracking(const struct reading *reading, struct bytes record)
{
	uint32_t type = header_of(record)->type;

	if (type == PERF_RECORD_MMAP2)
		note_map(record);
	if (reading->perf->following && (type == PERF_RECORD_FORK || type == PERF_RECORD_EXIT))
		follow(reading->perf, record);
	memcpy(outbox_reserve(FRAME_TRACKING, 0, reading->cpu, record.size), record.data,
	       record.size);
	outbox_commit(record.size);
}

static void take_record(void *context, struct bytes record)
{
	const struct reading *reading = context;
	uint32_t type = header_of(record)->type;

	if (type == PERF_RECORD_SAMPLE)
		send_sample(reading, record);
	else if (type == PERF_RECORD_LOST)
		send_loss(reading, record);
	else if (reading->kind == RING_TRACKING)
		send_tracking(reading, record);
	else
		send_packed(reading, record, &(struct sample_shape){0});
}

static void take_only_loss(void *reading, struct bytes record)
{
	if (header_of(record)->type == PERF_RECORD_LOST)
		send_loss(reading, record);
}

void records_send(struct perf *perf, int cpu, enum ring_kind kind)
{
	ring_read(&perf->rings[cpu][kind], take_record, &(struct reading){perf, cpu, kind});
}

void records_send_last_loss(struct perf *perf, int cpu, enum ring_kind kind)
{
	struct ring *ring = &perf->rings[cpu][kind];

	if (!ring->was_busy)
		return;
	ring_shake_out_loss(ring, cpu);
	ring_read(ring, take_only_loss, &(struct reading){perf, cpu, kind});
}

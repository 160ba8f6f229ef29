#include "host/exports/perfetto/bundles.h"

#define BUNDLE_SIZE (32 * KIB)

enum {
	FIRST_COLUMN = perfetto_CompactSched_waking_timestamp_tag,
	COLUMN_COUNT = perfetto_CompactSched_waking_common_flags_tag - FIRST_COLUMN + 1
};

struct bundle {
	struct writer *writer;
	const struct target_tracks *tracks;
	int cpu;
	int running; /* the thread, by the switches so far; -1 before the first */
	struct buffer events;
	uint64_t latest_event;

	/* The compact wakings: a packed array for each field, and the names that they number. */
	struct buffer columns[COLUMN_COUNT], name_table;
	struct interner names;
	uint64_t last_waking;
};

struct bundle *bundle_of(struct writer *writer, struct target_tracks *tracks, int cpu)
{
	struct bundle *bundle = map_get(&tracks->bundles, (uint64_t)cpu);

	if (!bundle) {
		bundle = NEW(struct bundle);
		*bundle = (struct bundle){
			.writer = writer, .tracks = tracks, .cpu = cpu, .running = -1};
		map_put(&tracks->bundles, (uint64_t)cpu, bundle);
	}
	return bundle;
}

static void move_bytes(struct buffer *out, struct buffer *from)
{
	if (from->size)
		buffer_add(out, from->data, from->size);
	from->size = 0;
}

static void put_wakings(struct buffer *out, struct bundle *bundle)
{
	size_t compact = begin_field(out, perfetto_FtraceEventBundle_compact_sched_tag);

	move_bytes(out, &bundle->name_table);
	for (uint32_t i = 0; i < COLUMN_COUNT; i++) {
		size_t column = begin_field(out, FIRST_COLUMN + i);

		move_bytes(out, &bundle->columns[i]);
		end_field(out, column);
	}
	end_field(out, compact);
	interner_free(&bundle->names);
	bundle->names = (struct interner){0};
	bundle->last_waking = 0;
}

static void write_bundle(struct bundle *bundle)
{
	struct buffer *out = bundle->writer->out;

	if (!bundle->events.size && !bundle->name_table.size)
		return;
	size_t packet = begin_packet(out, bundle->tracks->sequence);
	size_t start = begin_field(out, perfetto_TracePacket_ftrace_events_tag);

	put_number(out, perfetto_FtraceEventBundle_cpu_tag, (uint64_t)bundle->cpu);
	move_bytes(out, &bundle->events);
	if (bundle->name_table.size)
		put_wakings(out, bundle);
	end_field(out, start);
	end_field(out, packet);
	bundle->latest_event = 0;
}

struct bundled_event bundle_begin_event(struct bundle *bundle, uint64_t time, int tid, uint32_t tag)
{
	struct buffer *out = &bundle->events;
	size_t event = begin_field(out, perfetto_FtraceEventBundle_event_tag);

	bundle->latest_event = MAX(bundle->latest_event, time);
	put_number(out, perfetto_FtraceEvent_timestamp_tag, time);
	put_number(out, perfetto_FtraceEvent_pid_tag, (uint64_t)tid);
	return (struct bundled_event){bundle, out, event, begin_field(out, tag)};
}

void bundle_end_event(struct bundled_event open)
{
	end_field(open.out, open.fields);
	end_field(open.out, open.event);
	if (open.out->size >= BUNDLE_SIZE)
		write_bundle(open.bundle);
}

void bundle_note_switch(struct bundle *bundle, int next_tid)
{
	bundle->running = next_tid;
}

void bundle_add_plain_waking(struct bundle *bundle, const struct waking *waking)
{
	/* The thread that an interrupt landed on woke nobody. */
	int waker = waking->flags & (FLAG_HARDIRQ | FLAG_SOFTIRQ) ? 0 : waking->waker;
	struct bundled_event open = bundle_begin_event(bundle, waking->time, waker,
						       perfetto_FtraceEvent_sched_waking_tag);

	put_text(open.out, perfetto_SchedWaking_comm_tag, waking->comm);
	put_number(open.out, perfetto_SchedWaking_pid_tag, (uint64_t)waking->tid);
	put_number(open.out, perfetto_SchedWaking_prio_tag, (uint64_t)waking->priority);
	put_number(open.out, perfetto_SchedWaking_target_cpu_tag, (uint64_t)waking->target_cpu);
	bundle_end_event(open);
}

void bundle_add_waking(struct bundle *bundle, const struct waking *waking)
{
	uint64_t name;

	/* The compact form has no waker: Perfetto takes it from the CPU's last switch. */
	if (bundle->running != waking->waker)
		return bundle_add_plain_waking(bundle, waking);
	/* Of a bundle's events of equal time, it takes the compact ones first. */
	if (waking->time <= bundle->latest_event || bundle->columns[0].size >= BUNDLE_SIZE)
		write_bundle(bundle);
	if (intern_number(&bundle->names, waking->comm.data, waking->comm.size, &name))
		put_text(&bundle->name_table, perfetto_CompactSched_intern_table_tag, waking->comm);
	const uint64_t row[COLUMN_COUNT] = {waking->time - bundle->last_waking,
					    (uint64_t)waking->tid,
					    (uint64_t)waking->target_cpu,
					    (uint64_t)waking->priority,
					    name - 1,
					    waking->flags};

	for (size_t i = 0; i < COLUMN_COUNT; i++)
		varint_add(&bundle->columns[i], row[i]);
	bundle->last_waking = waking->time;
}

/* The flag says that events are missing before those of its bundle. */
void bundle_add_loss(struct bundle *bundle)
{
	write_bundle(bundle);
	put_number(&bundle->events, perfetto_FtraceEventBundle_lost_events_tag, true);
}

static void finish_bundle(void *pointer)
{
	struct bundle *bundle = pointer;

	write_bundle(bundle);
	buffer_free(&bundle->events);
	buffer_free(&bundle->name_table);
	for (size_t i = 0; i < COLUMN_COUNT; i++)
		buffer_free(&bundle->columns[i]);
	free(bundle);
}

void bundles_finish(struct target_tracks *tracks)
{
	map_free(&tracks->bundles, finish_bundle);
}

#include "host/exports/perfetto/kernel_events.h"

#include "host/analyses/spans/atrace.h"
#include "host/exports/perfetto/bundles.h"

#define KIND(system, name, ...)                                                                    \
	{                                                                                          \
		system ":" #name, perfetto_FtraceEvent_##name##_tag,                               \
		{                                                                                  \
			__VA_ARGS__                                                                \
		}                                                                                  \
	}

static const struct {
	const char *name;
	uint32_t tag;
	const char *fields[MAX_KERNEL_EVENT_FIELDS];
} kinds[] = {
	KIND("sched", sched_switch, "prev_comm", "prev_pid", "prev_prio", "prev_state", "next_comm",
	     "next_pid", "next_prio"),
	KIND("sched", sched_waking, "comm", "pid", "prio", "success", "target_cpu"),
	KIND("sched", sched_wakeup, "comm", "pid", "prio", "success", "target_cpu"),
	KIND("sched", sched_wakeup_new, "comm", "pid", "prio", "success", "target_cpu"),
	KIND("irq", irq_handler_entry, "irq", "name"),
	KIND("irq", irq_handler_exit, "irq", "ret"),
	KIND("irq", softirq_entry, "vec"),
	KIND("irq", softirq_exit, "vec"),
	KIND("power", cpu_frequency, "state", "cpu_id"),
	KIND("power", cpu_idle, "state", "cpu_id"),
	KIND("ftrace", print, "ip", "buf"),
};

struct kernel_event kernel_event_bind(const struct event *event)
{
	struct kernel_event bound = {0};

	for (size_t i = 0; event->format && i < ARRAY_SIZE(kinds); i++) {
		if (strcmp(kinds[i].name, event->name) != 0)
			continue;
		bound.tag = kinds[i].tag;
		for (size_t at = 0; at < MAX_KERNEL_EVENT_FIELDS && kinds[i].fields[at]; at++)
			bound.fields[at] = format_field(event->format, kinds[i].fields[at]);
	}
	return bound;
}

static void put_fields(struct buffer *out, const struct kernel_event *kind, struct bytes payload)
{
	for (uint32_t at = 0; at < MAX_KERNEL_EVENT_FIELDS; at++) {
		const struct field *field = kind->fields[at];

		if (field && field->kind == FIELD_NUMBER) {
			put_number(out, at + 1, field_number(field, payload));
		} else if (field) {
			struct bytes text = field_bytes(field, payload);

			text.size -= text.size && text.data[text.size - 1] == '\n';
			put_text(out, at + 1, text);
		}
	}
}

static uint64_t number_at(const struct kernel_event *kind, uint32_t tag, struct bytes payload)
{
	return kind->fields[tag - 1] ? field_number(kind->fields[tag - 1], payload) : 0;
}

static void add_waking(struct bundle *bundle, const struct kernel_event *kind,
		       const struct record *record)
{
	const struct field *comm = kind->fields[perfetto_SchedWaking_comm_tag - 1];
	struct bytes payload = record->payload;
	struct waking waking = {
		.time = record->time,
		.waker = record->tid,
		.tid = (int)number_at(kind, perfetto_SchedWaking_pid_tag, payload),
		.priority = (int)number_at(kind, perfetto_SchedWaking_prio_tag, payload),
		.target_cpu = (int)number_at(kind, perfetto_SchedWaking_target_cpu_tag, payload),
		.comm = comm ? field_bytes(comm, payload) : (struct bytes){payload.data, 0},
		.flags = payload.size > COMMON_FLAGS_OFFSET ? payload.data[COMMON_FLAGS_OFFSET] : 0,
	};

	bundle_add_waking(bundle, &waking);
}

bool kernel_event_add(struct writer *writer, struct target_tracks *tracks,
		      const struct kernel_event *kind, const struct record *record,
		      bool begins_wait)
{
	struct atrace_marker marker;

	if (!kind->tag || record->cpu < 0 || record->tid < 0 ||
	    (kind->tag == perfetto_FtraceEvent_print_tag &&
	     !(kind->fields[1] &&
	       atrace_parse(field_bytes(kind->fields[1], record->payload), &marker))))
		return false;
	struct bundle *bundle = bundle_of(writer, tracks, record->cpu);
	bool is_waking = kind->tag == perfetto_FtraceEvent_sched_waking_tag;

	if (is_waking || begins_wait)
		add_waking(bundle, kind, record);
	if (is_waking)
		return true;
	struct bundled_event open =
		bundle_begin_event(bundle, record->time, record->tid, kind->tag);

	put_fields(open.out, kind, record->payload);
	bundle_end_event(open);
	if (kind->tag == perfetto_FtraceEvent_sched_switch_tag)
		bundle_note_switch(bundle, (int)number_at(kind, perfetto_SchedSwitch_next_pid_tag,
							  record->payload));
	return true;
}

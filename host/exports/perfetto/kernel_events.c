#include "host/exports/perfetto/kernel_events.h"

#define BUNDLE_SIZE (32 * KIB)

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

static void write_bundle(struct writer *writer, const struct machine *machine, int cpu,
			 struct buffer *events)
{
	struct buffer *out = writer->out;
	size_t packet = begin_packet(out, machine->sequence);
	size_t bundle = begin_field(out, perfetto_TracePacket_ftrace_events_tag);

	put_number(out, perfetto_FtraceEventBundle_cpu_tag, (uint64_t)cpu);
	buffer_add(out, events->data, events->size);
	end_field(out, bundle);
	end_field(out, packet);
	events->size = 0;
}

static struct buffer *bundle_of(struct machine *machine, int cpu)
{
	struct buffer *events = map_get(&machine->bundles, (uint64_t)cpu);

	if (!events) {
		events = NEW(struct buffer);
		map_put(&machine->bundles, (uint64_t)cpu, events);
	}
	return events;
}

/* Android's convention for slices and counters, such as "B|PID|NAME" and "E". */
static bool is_atrace(struct bytes text)
{
	return text.size && strchr("BECSFI", text.data[0]) &&
	       (text.size == 1 || text.data[1] == '\n' ? text.data[0] == 'E' : text.data[1] == '|');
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

bool kernel_event_add(struct writer *writer, struct machine *machine,
		      const struct kernel_event *kind, const struct record *record)
{
	if (!kind->tag || record->cpu < 0 || record->tid < 0 ||
	    (kind->tag == perfetto_FtraceEvent_print_tag &&
	     !(kind->fields[1] && is_atrace(field_bytes(kind->fields[1], record->payload)))))
		return false;
	struct buffer *events = bundle_of(machine, record->cpu);
	size_t event = begin_field(events, perfetto_FtraceEventBundle_event_tag);

	put_number(events, perfetto_FtraceEvent_timestamp_tag, record->time);
	put_number(events, perfetto_FtraceEvent_pid_tag, (uint64_t)record->tid);
	size_t fields = begin_field(events, kind->tag);

	put_fields(events, kind, record->payload);
	end_field(events, fields);
	end_field(events, event);
	if (events->size >= BUNDLE_SIZE)
		write_bundle(writer, machine, record->cpu, events);
	return true;
}

/* The flag says that events are missing before those of its bundle. */
void kernel_events_add_loss(struct writer *writer, struct machine *machine, int cpu)
{
	struct buffer *events = bundle_of(machine, cpu);

	if (events->size)
		write_bundle(writer, machine, cpu, events);
	put_number(events, perfetto_FtraceEventBundle_lost_events_tag, true);
}

void kernel_events_flush(struct writer *writer, struct machine *machine)
{
	map_for_each(slot, &machine->bundles) {
		struct buffer *events = slot->value;

		if (events->size)
			write_bundle(writer, machine, (int)slot->key, events);
	}
}

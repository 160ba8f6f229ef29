#include "host/analyses/schedule/events.h"

#include <fnmatch.h>

enum {
	MAX_FIELDS = 5,
	TIMER_RELATIVE = 0x01,
	STATE_UNINTERRUPTIBLE = 0x02,
	STATE_EXITED = 0x30,
	STATE_IDLE = 0x80,
	STATE_MASK = 0xff, /* the bit above marks a preemption */
	OLD_STATE_DEAD = 0x40,
	OLD_STATE_IDLE = 0x400
};

#define WAKE_FIELDS                                                                                \
	{                                                                                          \
		"pid", "target_cpu", "?prio"                                                       \
	}

/* The first row that matches, and whose fields all exist, applies. Those with a ? need not. */
static const struct sched_rule {
	const char *pattern;
	enum sched_event_kind kind;
	const char *fields[MAX_FIELDS];
	/* Where the event's text gives a name. The fields then tell one name from another. */
	const char *name_after, *name_until;
} rules[] = {
	{"sched:sched_switch", SCHED_EVENT_SWITCH,
	 .fields = {"prev_pid", "next_pid", "prev_state", "?prev_prio", "?next_prio"}},
	{"sched:sched_waking", SCHED_EVENT_WAKE, .fields = WAKE_FIELDS},
	{"sched:sched_wakeup", SCHED_EVENT_WAKE, .fields = WAKE_FIELDS},
	{"sched:sched_wakeup_new", SCHED_EVENT_WAKE_NEW, .fields = WAKE_FIELDS},
	{"sched:sched_migrate_task", SCHED_EVENT_MIGRATE, .fields = {"pid", "orig_cpu"}},
	{"irq:irq_handler_entry", SCHED_EVENT_IRQ_ENTRY, .fields = {NULL}},
	{"irq:irq_handler_exit", SCHED_EVENT_IRQ_EXIT, .fields = {NULL}},
	{"irq_vectors:*_entry", SCHED_EVENT_IRQ_ENTRY, .fields = {NULL}},
	{"irq_vectors:*_exit", SCHED_EVENT_IRQ_EXIT, .fields = {NULL}},
	{"irq:softirq_entry", SCHED_EVENT_SOFTIRQ_ENTRY, .fields = {"vec"}},
	{"irq:softirq_exit", SCHED_EVENT_SOFTIRQ_EXIT, .fields = {NULL}},
	{"irq:softirq_raise", SCHED_EVENT_SOFTIRQ_RAISE, .fields = {"vec"}},
	{"timer:hrtimer_start", SCHED_EVENT_TIMER_START, .fields = {"hrtimer", "expires", "?mode"}},
	{"timer:hrtimer_expire_entry",
	 SCHED_EVENT_TIMER_ENTRY,
	 {"hrtimer", "now", "function"},
	 "function=",
	 " "},
	{"timer:hrtimer_expire_exit", SCHED_EVENT_TIMER_EXIT, .fields = {NULL}},
	{"block:block_rq_complete", SCHED_EVENT_IO_DONE, .fields = {"dev"}},
	{"block:block_bio_complete", SCHED_EVENT_IO_DONE, .fields = {"dev"}},
	{"workqueue:workqueue_execute_start",
	 SCHED_EVENT_WORK_ENTRY,
	 {"function"},
	 "function ",
	 " "},
	{"power:cpu_idle", SCHED_EVENT_IDLE_ENTRY, .fields = {"state"}},
	{"kprobe:throttle_cfs_rq", SCHED_EVENT_THROTTLE, .fields = {NULL}},
	/* x86 and arm64 */
	{"kvm:kvm_entry", SCHED_EVENT_GUEST_ENTRY, .fields = {NULL}},
	/* x86 */
	{"kvm:kvm_exit", SCHED_EVENT_GUEST_EXIT, {"exit_reason"}, "reason ", " "},
	/* arm64 */
	{"kvm:kvm_exit", SCHED_EVENT_GUEST_EXIT, {"ret", "esr_ec"}, "", ","},
	/* s390x */
	{"kvm:kvm_s390_sie_enter", SCHED_EVENT_GUEST_ENTRY, .fields = {NULL}},
	{"kvm:kvm_s390_sie_exit", SCHED_EVENT_GUEST_EXIT, {"icptcode"}, "(", ")"},
};

struct sched_binding {
	const struct sched_rule *rule; /* NULL for an event of no concern */
	const struct field *fields[MAX_FIELDS];
	uint64_t dead_states;
	struct map names;
};

static bool bind_fields(struct sched_binding *binding, const struct sched_rule *rule,
			struct format *format)
{
	for (size_t i = 0; i < MAX_FIELDS; i++) {
		const char *name = rule->fields[i];
		bool needed = name && *name != '?';

		binding->fields[i] = name ? format_field(format, name + !needed) : NULL;
		if (needed && !binding->fields[i])
			return false;
	}
	return true;
}

static struct sched_binding find_binding(const struct event *event)
{
	static const char old_dead_state[] = "{ 64, \"x\" }";
	struct sched_binding binding = {.dead_states = STATE_EXITED};
	struct format *format = event->format;

	for (size_t i = 0; format && !binding.rule && i < ARRAY_SIZE(rules); i++) {
		if (fnmatch(rules[i].pattern, event->name, 0) == 0 &&
		    bind_fields(&binding, &rules[i], format))
			binding.rule = &rules[i];
	}
	if (binding.rule &&
	    memmem(format->text.data, format->text.size, old_dead_state, strlen(old_dead_state)))
		binding.dead_states |= OLD_STATE_DEAD;
	return binding;
}

enum sched_event_kind sched_event_kind(const struct event *event)
{
	const struct sched_rule *rule = find_binding(event).rule;

	return rule ? rule->kind : SCHED_EVENT_NONE;
}

bool sched_event_is_known(const struct target *target, enum sched_event_kind kind)
{
	vector_for_each(event, &target->events) {
		if (sched_event_kind(*event) == kind)
			return true;
	}
	return false;
}

static struct sched_binding *binding_of(struct sched_decoder *decoder, const struct event *event)
{
	struct sched_binding **slot = vector_slot(&decoder->by_event, event->index);

	if (!*slot) {
		*slot = NEW(struct sched_binding);
		**slot = find_binding(event);
	}
	return *slot;
}

static const char *read_name(struct sched_decoder *decoder, const struct sched_rule *rule,
			     const struct record *record)
{
	AUTO(buffer_free) struct buffer text = {0};

	format_print(record->event->format, record->payload, &text);
	const char *start = strstr(buffer_text(&text), rule->name_after);

	start = start ? start + strlen(rule->name_after) : "unknown";
	return intern(&decoder->names, start, strcspn(start, rule->name_until));
}

static const char *name_of(struct sched_decoder *decoder, struct sched_binding *binding,
			   uint64_t key, const struct record *record)
{
	const char *name = map_get(&binding->names, key);

	if (!name) {
		name = read_name(decoder, binding->rule, record);
		map_put(&binding->names, key, (void *)name);
	}
	return name;
}

static enum task_state state_after_switch(const struct sched_binding *binding, uint64_t state)
{
	if (!(state & STATE_MASK))
		return TASK_WAITING;
	if (state & binding->dead_states)
		return TASK_DEAD;
	if ((state & STATE_UNINTERRUPTIBLE) && !(state & OLD_STATE_IDLE))
		return TASK_BLOCKED;
	return TASK_SLEEPING;
}

static int16_t priority_in(const struct sched_binding *binding, const uint64_t *values,
			   size_t index)
{
	return binding->fields[index] ? priority_from_kernel((int64_t)values[index])
				      : PRIORITY_UNKNOWN;
}

static void decode_explanation(struct sched_decoder *decoder, struct sched_binding *binding,
			       const struct record *record, const uint64_t *values,
			       struct sched_event *event)
{
	event->object = values[0];
	event->timer_time = values[1];
	if (event->kind == SCHED_EVENT_TIMER_START)
		event->absolute = binding->fields[2] && !(values[2] & TIMER_RELATIVE);
	else if (event->kind == SCHED_EVENT_TIMER_ENTRY)
		event->name = name_of(decoder, binding, values[2], record);
	else if (event->kind == SCHED_EVENT_WORK_ENTRY)
		event->name = name_of(decoder, binding, values[0], record);
	else if (event->kind == SCHED_EVENT_IDLE_ENTRY && (uint32_t)values[0] == UINT32_MAX)
		event->kind = SCHED_EVENT_IDLE_EXIT;
}

void sched_decode(struct sched_decoder *decoder, const struct record *record,
		  struct sched_event *event)
{
	struct sched_binding *binding = binding_of(decoder, record->event);
	uint64_t values[MAX_FIELDS] = {0};

	if (!binding->rule || record->payload.size <= COMMON_FLAGS_OFFSET)
		return;
	for (size_t i = 0; i < MAX_FIELDS && binding->fields[i]; i++)
		values[i] = field_number(binding->fields[i], record->payload);
	event->kind = binding->rule->kind;
	event->tid = (int)values[0];
	event->in_irq = record->payload.data[COMMON_FLAGS_OFFSET] & FLAG_HARDIRQ;
	event->in_softirq = record->payload.data[COMMON_FLAGS_OFFSET] & FLAG_SOFTIRQ;
	switch (event->kind) {
	case SCHED_EVENT_SWITCH:
		event->next_tid = (int)values[1];
		event->state = state_after_switch(binding, values[2]);
		event->out_of_work = values[2] == STATE_IDLE;
		event->priority = priority_in(binding, values, 3);
		event->next_priority = priority_in(binding, values, 4);
		break;
	case SCHED_EVENT_WAKE:
	case SCHED_EVENT_WAKE_NEW:
	case SCHED_EVENT_MIGRATE:
		event->cpu = (int)values[1];
		event->priority = priority_in(binding, values, 2);
		break;
	case SCHED_EVENT_GUEST_EXIT:
		event->name = name_of(decoder, binding, values[0] ^ values[1] << 32, record);
		break;
	default:
		decode_explanation(decoder, binding, record, values, event);
		break;
	}
}

void sched_decoder_free(struct sched_decoder *decoder)
{
	vector_for_each(binding, &decoder->by_event) {
		if (*binding)
			map_free(&(*binding)->names, NULL);
		free(*binding);
	}
	vector_free(&decoder->by_event);
	interner_free(&decoder->names);
}

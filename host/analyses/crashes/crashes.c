#include "host/analyses/crashes/crashes.h"

#include <linux/perf_event.h>

#include "common/crash.h"
#include "common/perf_flags.h"
#include "host/model/spaces.h"
#include "host/unwind/user_walk.h"

#define OOM_EVENT "oom:mark_victim"

/* The targets' numbers. */
enum {
	SIGNAL_KILL = 9,
	SIGNAL_SEGV = 11,
	CODE_USER = 0,
	CODE_KERNEL = 0x80,
};

enum {
	MAX_FAULT_CODE = 8,
	/* A function writes or probes this far below the stack pointer. */
	REACH_BELOW = 64 << 10,
	LARGEST_FRAME = 256 << 20,
};

static const struct signal_kind {
	const char *name;
	/* By si_code from 1, for a signal that has a fault address. */
	const char *causes[MAX_FAULT_CODE];
} signal_kinds[32] = {
	[3] = {"SIGQUIT", {0}},
	[4] = {"SIGILL",
	       {"illegal opcode", "illegal operand", "illegal addressing mode", "illegal trap",
		"privileged opcode", "privileged register"}},
	[5] = {"SIGTRAP", {"breakpoint"}},
	[6] = {"SIGABRT", {0}},
	[7] = {"SIGBUS",
	       {"misaligned address", "nothing behind the mapping", "hardware error",
		"memory error", "memory error"}},
	[8] = {"SIGFPE",
	       {"integer division by zero", "integer overflow", "division by zero", "overflow",
		"underflow", "inexact result", "invalid operation"}},
	[SIGNAL_SEGV] = {"SIGSEGV", {"address not mapped", "access not permitted"}},
	[24] = {"SIGXCPU", {0}},
	[25] = {"SIGXFSZ", {0}},
	[31] = {"SIGSYS", {0}},
};

struct event_role {
	bool known;
	bool matters; /* its target has events that tell of crashes */
	bool is_oom_kill;
	const struct field *subject; /* the thread that it is about, or NULL */
};

struct crashes {
	VECTOR(struct event_role) roles; /* by event index */
	struct last_events last_events;
};

struct crashes *crashes_new(void)
{
	return NEW(struct crashes);
}

void crashes_free(struct crashes *crashes)
{
	vector_free(&crashes->roles);
	last_events_free(&crashes->last_events);
	free(crashes);
}

void crash_free(struct crash *crash)
{
	address_space_release(crash->record.space);
	thread_events_free(crash->last_events);
	arena_free(&crash->arena);
	free(crash);
}

static const struct event *find_event(const struct target *target, const char *name)
{
	vector_for_each(event, &target->events) {
		if (strcmp((*event)->name, name) == 0)
			return *event;
	}
	return NULL;
}

static struct event_role role_of(const struct target *target, const struct event *event)
{
	struct event_role role = {.known = true,
				  .matters = find_event(target, "signal:signal_deliver") ||
					     find_event(target, OOM_EVENT),
				  .is_oom_kill = strcmp(event->name, OOM_EVENT) == 0};

	if (role.is_oom_kill || starts_with(event->name, "sched:") ||
	    starts_with(event->name, "signal:"))
		role.subject = format_field(event->format, "next_pid")
				       ?: format_field(event->format, "pid");
	return role;
}

static int64_t number_in(const struct record *record, const char *name, int64_t otherwise)
{
	const struct field *field = format_field(record->event->format, name);

	return field ? (int64_t)field_number(field, record->payload) : otherwise;
}

static void copy_bytes(struct crash *crash, struct bytes *bytes)
{
	if (bytes->size)
		bytes->data = arena_copy(&crash->arena, bytes->data, bytes->size);
}

static void copy_stack(struct crash *crash, const struct record *record)
{
	crash->stack = *record->stack;
	memset(crash->stack.ftrace_records, 0, sizeof(crash->stack.ftrace_records));
	copy_bytes(crash, &crash->stack.callchain);
	copy_bytes(crash, &crash->stack.registers);
	copy_bytes(crash, &crash->stack.memory);
	copy_bytes(crash, &crash->stack.second.facts);
	copy_bytes(crash, &crash->stack.second.memory);
	crash->record.stack = &crash->stack;
	crash->record.address = record->address;
	crash->record.in_kernel = record->in_kernel;
	crash->record.space = address_space_retain(record->space);
}

static struct crash *new_crash(struct crashes *crashes, const struct record *record, int tid)
{
	struct crash *crash = NEW(struct crash);
	int pid = tid == record->tid ? record->pid : target_pid(record->target, tid);

	crash->record = (struct record){.type = RECORD_EVENT,
					.cpu = record->cpu,
					.pid = pid < 0 ? tid : pid,
					.tid = tid,
					.time = record->time,
					.target = record->target,
					.event = record->event,
					.comm = target_comm(record->target, tid)};
	crash->last_events = last_events_take(&crashes->last_events, record->target, tid);
	return crash;
}

/* The fault lies at the stack's end, with the frames above it. Writing past its top is not one. */
static bool is_stack_overflow(const struct crash *crash)
{
	struct frame_state state;

	if (crash->signal != SIGNAL_SEGV || !crash->record.stack ||
	    !user_walk_start(&crash->record, &state) ||
	    crash->address == state.registers[state.arch->pc_slot])
		return false;
	uint64_t stack_pointer = state.memory_start;

	if (crash->address < stack_pointer)
		return stack_pointer - crash->address <= REACH_BELOW;
	return crash->address - stack_pointer < (state.memory.size ?: LARGEST_FRAME);
}

static const struct signal_kind *kind_of(const struct crash *crash)
{
	static const struct signal_kind emulation_trap = {"SIGEMT", {0}};
	static const struct signal_kind *const on_mips[ARRAY_SIZE(signal_kinds)] = {
		[7] = &emulation_trap,
		[10] = &signal_kinds[7],
		[12] = &signal_kinds[31],
		[30] = &signal_kinds[24],
		[31] = &signal_kinds[25]};

	if (has_mips_signals(crash->record.target->arch) && on_mips[crash->signal])
		return on_mips[crash->signal];
	return &signal_kinds[crash->signal];
}

static void find_cause(struct crash *crash, const struct record *record)
{
	const struct signal_kind *kind = kind_of(crash);
	const tw_PerfAttr *attr = record->event->attr;
	int64_t code = number_in(record, "code", CODE_KERNEL);

	if (code == CODE_USER)
		crash->cause = "sent by kill";
	if (code <= CODE_USER || code >= CODE_KERNEL || !kind->causes[0])
		return;
	crash->cause = code <= MAX_FAULT_CODE ? kind->causes[code - 1] : NULL;
	crash->has_address = record->space && attr && attr->sample_type & PERF_SAMPLE_ADDR &&
			     record->data_address != UNKNOWN_FAULT_ADDRESS;
	if (!crash->has_address)
		return;
	crash->address = record->data_address;
	if (is_stack_overflow(crash))
		crash->cause = "stack overflow";
}

static struct crash *crash_by_signal(struct crashes *crashes, const struct record *record)
{
	uint64_t signal = (uint64_t)number_in(record, "sig", 0);

	if (signal >= ARRAY_SIZE(signal_kinds) ||
	    !(crash_signals(record->target->arch) >> signal & 1) ||
	    number_in(record, "sa_handler", 1))
		return NULL;
	struct crash *crash = new_crash(crashes, record, record->tid);

	crash->signal = (int)signal;
	crash->signal_name = kind_of(crash)->name;
	if (record->stack)
		copy_stack(crash, record);
	find_cause(crash, record);
	return crash;
}

/* The OOM killer's events are the whole system's, but only traced processes have maps. */
static bool is_traced(struct target *target, int tid)
{
	const struct event *signals = find_event(target, "signal:signal_deliver");

	return !signals || !signals->attr || !(signals->attr->flags & ATTR_INHERIT) ||
	       spaces_get(target, target_pid(target, tid))->mappings.count;
}

static struct crash *crash_by_oom(struct crashes *crashes, const struct record *record, int tid)
{
	if (tid <= 0 || !is_traced(record->target, tid))
		return NULL;
	struct crash *crash = new_crash(crashes, record, tid);

	crash->signal = SIGNAL_KILL;
	crash->signal_name = "SIGKILL";
	crash->cause = "out of memory: chosen by the OOM killer";
	return crash;
}

struct crash *crashes_add(struct crashes *crashes, const struct record *record)
{
	if (record->type != RECORD_EVENT || !record->event->format)
		return NULL;
	struct event_role *role = vector_slot(&crashes->roles, record->event->index);

	if (!role->known)
		*role = role_of(record->target, record->event);
	if (!role->matters || (record->buffer && record->buffer->role != tw_Buffer_Role_EVENTS))
		return NULL;
	int subject = role->subject ? (int)field_number(role->subject, record->payload) : 0;

	last_events_add(&crashes->last_events, record, subject);
	if (role->is_oom_kill)
		return crash_by_oom(crashes, record, subject);
	return record->event->delivers_signal ? crash_by_signal(crashes, record) : NULL;
}

#include "host/analyses/profile/openings.h"

#include "host/model/thread_states.h"

struct watched_cpu {
	uint64_t last_record;
	int last_tid;
	bool has_loss;
	uint64_t whole_until; /* with a loss: no event is missing up to here */
};

struct watched_target {
	struct thread_times *times;
	const struct target *target;
	uint64_t first_record, last_record;
	VECTOR(struct watched_cpu) cpus;
	bool has_wakeups, lost_exits;
};

/* A thread that has maps but no description counts as asleep until an event names it. */
static void expect_thread(void *context, int tid)
{
	const struct watched_target *watched = context;
	struct thread_time *thread = thread_times_get(watched->times, watched->target, tid);

	if (!thread->described)
		thread->opening_state = TASK_SLEEPING;
}

static struct watched_target *watch(struct openings *openings, const struct target *target)
{
	struct watched_target **slot = vector_slot(&openings->targets, target->index);

	if (!*slot) {
		*slot = NEW(struct watched_target);
		**slot = (struct watched_target){.times = openings->times, .target = target};
	}
	return *slot;
}

static void begin(struct watched_target *watched, uint64_t time)
{
	watched->first_record = time;
	vector_for_each(event, &watched->target->events)
		watched->has_wakeups |= sched_event_kind(*event) == SCHED_EVENT_WAKE;
	if (timeline_off_cpu(watched->times->analysis->timeline))
		threads_with_maps_visit(watched->target, expect_thread, watched);
}

static void add_loss(struct watched_target *watched, const struct record *loss)
{
	watched->lost_exits |= loss->loss_cause == tw_Loss_Cause_TRACKING_OVERRUN;
	if (!loss_may_hide_switches(loss))
		return;
	for (int number = 0; number < watched->target->cpu_count; number++) {
		struct watched_cpu *cpu = vector_slot(&watched->cpus, (size_t)number);

		if ((loss->cpu < 0 || loss->cpu == number) && !cpu->has_loss) {
			cpu->has_loss = true;
			cpu->whole_until = cpu->last_record;
		}
	}
}

static enum task_state state_of_letter(uint64_t letter)
{
	switch (letter) {
	case 'R':
		return TASK_WAITING; /* had it run, it would have been seen */
	case 'D':
		return TASK_BLOCKED;
	case 'Z':
	case 'X':
		return TASK_DEAD;
	default:
		return TASK_SLEEPING;
	}
}

static void add_description(struct thread_times *times, const struct record *record,
			    const tw_ThreadState *description)
{
	struct thread_time *thread = thread_times_get(times, record->target, record->tid);

	thread_times_trace(times, thread);
	if (thread->seen || thread->parked)
		return;
	thread->described = true;
	thread->opening_state = state_of_letter(description->state);
	thread->opening_cpu = (int)description->cpu;
	thread_times_park(times, thread, record);
}

bool openings_add(struct openings *openings, const struct record *record)
{
	struct watched_target *watched = watch(openings, record->target);
	tw_ThreadState description;

	if (record->type == RECORD_LOST)
		add_loss(watched, record);
	if (record->type != RECORD_EVENT && record->type != RECORD_SAMPLE)
		return false;
	watched->last_record = record->time;
	if (thread_state_read(record, &description)) {
		add_description(openings->times, record, &description);
		return true;
	}
	if (record->cpu < 0)
		return false;
	struct watched_cpu *cpu = vector_slot(&watched->cpus, (size_t)record->cpu);

	if (!watched->first_record)
		begin(watched, record->time);
	if (record->tid > 0 && record->tid != cpu->last_tid)
		thread_times_get(openings->times, record->target, record->tid)->seen = true;
	cpu->last_tid = record->tid;
	cpu->last_record = record->time;
	return false;
}

/* The thread may have run among events that its CPU has lost. */
static uint64_t known_until(const struct watched_target *watched, int number, uint64_t time)
{
	vector_for_each(cpu, &watched->cpus) {
		if (cpu->has_loss && (number < 0 || number == cpu - watched->cpus.items))
			time = MIN(time, cpu->whole_until);
	}
	return time;
}

static void end_opening(const struct watched_target *watched, struct thread_time *thread,
			enum task_state state, int cpu, uint64_t time)
{
	const struct analysis *analysis = watched->times->analysis;
	struct task_span span = {.state = thread->described ? thread->opening_state : state,
				 .cpu = thread->described ? thread->opening_cpu : cpu};

	thread->seen = true;
	timeline_time_range(analysis->timeline, analysis->selection, &span.from, &span.to);
	span.from = MAX(span.from, watched->first_record);
	span.to = MIN(span.to, known_until(watched, span.cpu, time));
	thread->about.comm = target_comm(watched->target, thread->about.tid);
	struct record probe = {.type = RECORD_EVENT,
			       .target = (struct target *)watched->target,
			       .time = span.from,
			       .cpu = span.cpu,
			       .pid = thread->about.pid,
			       .tid = thread->about.tid,
			       .comm = thread->about.comm};

	if (span.from < span.to && span.state != TASK_DEAD &&
	    timeline_selects(analysis->timeline, analysis->selection, &probe))
		thread_times_add(watched->times, thread, &span);
}

void openings_see_event(struct openings *openings, const struct record *record,
			const struct sched_event *event)
{
	bool is_switch = event->kind == SCHED_EVENT_SWITCH;
	int tid = is_switch ? event->next_tid : event->tid;

	if (tid <= 0 ||
	    (!is_switch && event->kind != SCHED_EVENT_WAKE && event->kind != SCHED_EVENT_WAKE_NEW))
		return;
	struct thread_time *thread = thread_times_get(openings->times, record->target, tid);
	const struct watched_target *watched = watch(openings, record->target);

	thread->seen |= event->kind == SCHED_EVENT_WAKE_NEW;
	/* A thread that needed no wake-up to get a CPU was runnable from the start. */
	if (!thread->seen)
		end_opening(watched, thread,
			    is_switch && watched->has_wakeups ? TASK_WAITING : TASK_SLEEPING,
			    is_switch ? record->cpu : event->cpu, record->time);
}

/* Whether a living thread cannot have run without being seen. */
static bool saw_everything(const struct watched_target *watched, const struct schedule *schedule)
{
	for (int number = 0; number < watched->target->cpu_count; number++) {
		if (watched->target->cpus[number].online &&
		    ((size_t)number >= watched->cpus.count ||
		     !watched->cpus.items[number].last_record))
			return false;
	}
	return !watched->lost_exits && schedule_has_switches(schedule, watched->target);
}

void openings_finish(struct openings *openings, const struct schedule *schedule)
{
	map_for_each(slot, &openings->times->threads) {
		struct thread_time *thread = slot->value;
		const struct watched_target *watched = watch(openings, thread->about.target);

		if (thread->seen || thread->opening_state == TASK_UNKNOWN ||
		    !watched->first_record ||
		    (!thread->described && !saw_everything(watched, schedule)))
			continue;
		thread_times_trace(openings->times, thread);
		end_opening(watched, thread, TASK_SLEEPING, -1, watched->last_record);
	}
}

void openings_free(struct openings *openings)
{
	vector_for_each(watched, &openings->targets) {
		if (*watched)
			vector_free(&(*watched)->cpus);
		free(*watched);
	}
	vector_free(&openings->targets);
}

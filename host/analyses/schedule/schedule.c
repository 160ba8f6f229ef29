/* The life of each task, as the scheduler's events tell it. */
#include "host/analyses/schedule/state.h"

struct schedule *schedule_new(struct timeline *timeline, const struct selection *selection)
{
	struct schedule *schedule = NEW(struct schedule);

	schedule->timeline = timeline;
	schedule->selection = selection;
	schedule->selects_all_tasks =
		!selection->targets && !selection->cpus && !selection->pids && !selection->comms;
	return schedule;
}

void schedule_listen(struct schedule *schedule, struct schedule_listener listener)
{
	vector_push(&schedule->listeners, listener);
}

void schedule_tell_inferences(struct schedule *schedule,
			      void (*take)(void *context, const struct inference *inference),
			      void *context)
{
	schedule->take_inference = take;
	schedule->inference_context = context;
}

static bool selects_task(const struct schedule *schedule, const struct machine *machine,
			 const struct task_span *span)
{
	struct record probe = {.type = RECORD_EVENT,
			       .target = machine->target,
			       .time = span->from,
			       .cpu = span->cpu,
			       .pid = span->task->pid,
			       .tid = span->task->tid,
			       .comm = span->task->comm};

	return timeline_selects(schedule->timeline, schedule->selection, &probe);
}

/* A file that does not state its CPUs makes the target's table grow. */
static void add_cpus(const struct schedule *schedule, struct machine *machine)
{
	int count = machine->target->cpu_count;

	machine->cpus = reallocate(machine->cpus, (size_t)count, sizeof(*machine->cpus));
	for (int number = machine->cpu_count; number < count; number++) {
		/* A loss is judged by target, CPU and time alone. */
		struct record probe = {.type = RECORD_LOST,
				       .target = machine->target,
				       .cpu = number,
				       .time = schedule->from};

		machine->cpus[number] = (struct tracked_cpu){
			.number = number,
			.selected =
				timeline_selects(schedule->timeline, schedule->selection, &probe),
			.told_until = machine->first_event,
		};
	}
	machine->cpu_count = count;
}

static struct machine *find_machine(const struct schedule *schedule, const struct target *target)
{
	return target->index < schedule->machines.count ? schedule->machines.items[target->index]
							: NULL;
}

static struct machine *add_machine(struct schedule *schedule, const struct record *record)
{
	struct machine *machine = NEW(struct machine);

	machine->target = record->target;
	machine->first_event = record->time;
	return *vector_slot(&schedule->machines, record->target->index) = machine;
}

static void refresh_names(struct tracked_task *task)
{
	task->about.comm = target_comm(task->about.target, task->about.tid);
	if (task->about.pid < 0)
		task->about.pid = target_pid(task->about.target, task->about.tid);
}

/* NULL for the idle task. */
static struct tracked_task *task_of(struct schedule *schedule, struct machine *machine, int tid)
{
	if (tid <= 0)
		return NULL;
	struct tracked_task *task = map_get(&machine->tasks, (uint64_t)tid);

	if (task)
		return task;
	task = NEW(struct tracked_task);
	task->about = (struct sched_task){(uint32_t)schedule->tasks.count, machine->target, -1, tid,
					  NULL};
	task->cpu = task->left_cpu = -1;
	refresh_names(task);
	vector_push(&schedule->tasks, task);
	map_put(&machine->tasks, (uint64_t)tid, task);
	return task;
}

static inline bool lost_since(const struct machine *machine, int number, uint64_t time)
{
	const struct tracked_cpu *cpu = machine_cpu(machine, number);

	return cpu && cpu->lost_at > time;
}

/* Tells the span that the task has been in, unless lost events may have ended it sooner. */
static void tell_task(struct schedule *schedule, const struct machine *machine,
		      const struct tracked_task *task, int cpu, uint64_t until, bool ended)
{
	struct task_span span = {.task = &task->about,
				 .state = task->state,
				 .cpu = cpu,
				 .from = MAX(task->since, schedule->from),
				 .to = MIN(until, schedule->to),
				 .began = task->since,
				 .ended = ended,
				 .waker = task->waker};

	if (task->state == TASK_UNKNOWN || task->state == TASK_DEAD || span.to < span.from ||
	    lost_since(machine, task->cpu, task->since) || lost_since(machine, cpu, task->since))
		return;
	span.selected = schedule->selects_all_tasks || selects_task(schedule, machine, &span);
	vector_for_each(listener, &schedule->listeners) {
		if (listener->task_span)
			listener->task_span(listener->context, &span);
	}
}

static void enter_state(struct tracked_task *task, enum task_state state, int cpu, uint64_t time)
{
	task->state = state;
	task->cpu = cpu;
	task->since = time;
}

static void infer(struct schedule *schedule, const struct machine *machine,
		  enum inference_kind kind, const struct tracked_task *task, int cpu, uint64_t time)
{
	struct inference inference = {
		.kind = kind, .target = machine->target, .cpu = cpu, .time = time};

	if (task) {
		inference.task = &task->about;
		inference.waker = task->waker;
	}
	if (schedule->take_inference)
		schedule->take_inference(schedule->inference_context, &inference);
}

/* The CPU's events stop making sense: what it did after its last good one is not known. */
static void forget_cpu(struct schedule *schedule, const struct machine *machine,
		       struct tracked_cpu *cpu, uint64_t time)
{
	cpu_tell(schedule, machine, cpu, cpu_activity(cpu), cpu->last_event);
	if (cpu->task) {
		tell_task(schedule, machine, cpu->task, cpu->number, cpu->last_event, false);
		infer(schedule, machine,
		      cpu_runs_stopper(cpu) ? INFERRED_PARKED : INFERRED_UNTRACKED, cpu->task,
		      cpu->number, MAX(cpu->last_event, cpu->task->since));
		cpu->task->state = TASK_UNKNOWN;
	}
	cpu->task = NULL;
	cpu->known = false;
	cpu->irq.name = cpu->softirq.name = NULL;
	cpu_tell(schedule, machine, cpu, cpu_activity(cpu), time);
}

/*
 * Accounts for a CPU's silence up to `time`, at which it runs the thread `tid`, or -1 if that is
 * not known. No event tells that a CPU goes offline: its events just end.
 */
static void follow_hotplug(struct schedule *schedule, const struct machine *machine,
			   struct tracked_cpu *cpu, int tid, uint64_t time)
{
	const struct absence *absence = cpu_absence(machine, cpu, time);
	bool stopper_vanished = cpu->task && cpu->task->about.tid != tid && cpu_runs_stopper(cpu);
	/* The agent's times are rough, so they count for nothing while the events make sense. */
	bool left_unseen = absence && absence->from >= cpu->last_event && (!cpu->known || tid < 0);

	if (!stopper_vanished && !left_unseen && !cpu->offline)
		return;
	forget_cpu(schedule, machine, cpu, cpu->last_event);
	cpu->offline = absence;
	cpu_tell(schedule, machine, cpu, cpu_activity(cpu),
		 absence ? MIN(absence->to, time) : time);
	cpu->offline = absence && tid < 0 && absence->to > time;
}

static void put_on_cpu(struct schedule *schedule, const struct machine *machine,
		       struct tracked_cpu *cpu, struct tracked_task *task, uint64_t since)
{
	if (task && task->state == TASK_RUNNING)
		forget_cpu(schedule, machine, &machine->cpus[task->cpu], since);
	cpu->known = true;
	cpu->task = task;
	if (task) {
		enter_state(task, TASK_RUNNING, cpu->number, since);
		task->woken_early = false;
	}
}

/* With no switch since the start or a loss, the task now seen on a CPU has been there all along. */
static void adopt(struct schedule *schedule, struct machine *machine, struct tracked_cpu *cpu,
		  int tid, uint64_t time)
{
	struct tracked_task *task = task_of(schedule, machine, tid);

	if (task && task->state != TASK_UNKNOWN && task->since > cpu->told_until)
		cpu_tell(schedule, machine, cpu, cpu_activity(cpu), time);
	put_on_cpu(schedule, machine, cpu, task, cpu->told_until);
	infer(schedule, machine, INFERRED_ON_CPU, task, cpu->number, cpu->told_until);
}

static void switch_out(struct schedule *schedule, struct machine *machine,
		       const struct record *record, struct tracked_task *task,
		       enum task_state state)
{
	if (record->tid == task->about.tid) {
		task->about.comm = record->comm;
		task->about.pid = record->pid;
	}
	tell_task(schedule, machine, task, record->cpu, record->time, true);
	enter_state(task, state, record->cpu, record->time);
	if (state == TASK_WAITING || !task->woken_early)
		task->waker = (struct activity){.kind = ACTIVITY_UNKNOWN};
	if (state == TASK_DEAD)
		map_remove(&machine->tasks, (uint64_t)task->about.tid);
}

static void switch_in(struct schedule *schedule, const struct machine *machine,
		      const struct record *record, struct tracked_task *task)
{
	/* Its wake-up overtook its switch-out, so it never really slept. */
	if (task->woken_early && (task->state == TASK_SLEEPING || task->state == TASK_BLOCKED)) {
		task->state = TASK_WAITING;
		infer(schedule, machine, INFERRED_RUNNABLE, task, task->cpu, task->since);
	}
	if (task->state != TASK_RUNNING)
		tell_task(schedule, machine, task, record->cpu, record->time, true);
}

/* Returns the task that left. */
static struct tracked_task *add_switch(struct schedule *schedule, struct machine *machine,
				       struct tracked_cpu *cpu, const struct record *record,
				       const struct sched_event *event)
{
	machine->has_switches = true;
	machine->switches_from_perf = !record->buffer;
	if (cpu->known && event->tid != (cpu->task ? cpu->task->about.tid : 0))
		forget_cpu(schedule, machine, cpu, record->time);
	if (!cpu->known)
		adopt(schedule, machine, cpu, event->tid, record->time);
	struct tracked_task *previous = cpu->task;

	cpu_tell(schedule, machine, cpu, cpu_activity(cpu), record->time);
	cpu->irq.name = cpu->softirq.name = NULL;
	if (previous)
		switch_out(schedule, machine, record, previous, event->state);
	cpu->task = NULL;
	struct tracked_task *next = task_of(schedule, machine, event->next_tid);

	if (next)
		switch_in(schedule, machine, record, next);
	put_on_cpu(schedule, machine, cpu, next, record->time);
	return previous;
}

static struct activity waker_of(struct schedule *schedule, struct machine *machine,
				const struct tracked_cpu *cpu, const struct record *record,
				const struct sched_event *event)
{
	if (event->in_irq)
		return (struct activity){ACTIVITY_IRQ,
					 .name = cpu->irq.name ? cpu->irq.name : "an interrupt"};
	if (event->in_softirq)
		return (struct activity){ACTIVITY_SOFTIRQ, .name = cpu->softirq.name
									   ? cpu->softirq.name
									   : "a softirq"};
	const struct tracked_task *task =
		cpu->known ? cpu->task : task_of(schedule, machine, record->tid);

	return task ? (struct activity){ACTIVITY_TASK, .task = &task->about}
		    : (struct activity){ACTIVITY_IDLE, .name = "idle"};
}

static void add_wake(struct schedule *schedule, struct machine *machine,
		     const struct tracked_cpu *cpu, const struct record *record,
		     struct sched_event *event)
{
	struct tracked_task *task = task_of(schedule, machine, event->tid);

	/* sched_wakeup repeats the sched_waking before it. */
	if (!task || (task->state == TASK_WAITING && !lost_since(machine, task->cpu, task->since)))
		return;
	task->waker = waker_of(schedule, machine, cpu, record, event);
	task->woken_early = task->state == TASK_RUNNING;
	if (task->woken_early)
		return;
	event->begins_wait = true;
	if (!task->since && event->kind != SCHED_EVENT_WAKE_NEW)
		enter_state(task, TASK_SLEEPING, event->cpu, machine->first_event);
	tell_task(schedule, machine, task, task->cpu, record->time, true);
	enter_state(task, TASK_WAITING, event->cpu, record->time);
}

static void add_migration(const struct machine *machine, const struct record *record,
			  const struct sched_event *event)
{
	struct tracked_task *task = map_get(&machine->tasks, (uint64_t)event->tid);

	if (task) {
		task->left_cpu = event->cpu;
		task->moved_at = record->time;
	}
}

static bool may_hide_switches(const struct machine *machine, tw_Loss_Cause cause)
{
	switch (cause) {
	case tw_Loss_Cause_FTRACE_OVERRUN:
	case tw_Loss_Cause_FTRACE_DROPPED:
		return !machine->switches_from_perf;
	case tw_Loss_Cause_PERF_OVERRUN:
		return machine->switches_from_perf;
	default:
		return cause == tw_Loss_Cause_DAMAGED || cause == tw_Loss_Cause_LINK_LOST;
	}
}

static void add_loss(struct schedule *schedule, const struct machine *machine,
		     const struct record *record)
{
	if (!may_hide_switches(machine, record->loss_cause))
		return;
	for (int number = 0; number < machine->cpu_count; number++) {
		if (record->cpu < 0 || record->cpu == number) {
			follow_hotplug(schedule, machine, &machine->cpus[number], -1, record->time);
			forget_cpu(schedule, machine, &machine->cpus[number], record->time);
			machine->cpus[number].lost_at = record->time;
		}
	}
}

static void add_event(struct schedule *schedule, struct machine *machine, struct tracked_cpu *cpu,
		      const struct record *record, struct sched_event *event)
{
	if (record->tid >= 0)
		follow_hotplug(schedule, machine, cpu, record->tid, record->time);
	if (!cpu->known && machine->has_switches && record->tid >= 0 &&
	    event->kind != SCHED_EVENT_SWITCH)
		adopt(schedule, machine, cpu, record->tid, record->time);
	const struct tracked_task *task = cpu->task;

	switch (event->kind) {
	case SCHED_EVENT_NONE:
		return;
	case SCHED_EVENT_SWITCH:
		task = add_switch(schedule, machine, cpu, record, event);
		break;
	case SCHED_EVENT_WAKE:
	case SCHED_EVENT_WAKE_NEW:
		add_wake(schedule, machine, cpu, record, event);
		break;
	case SCHED_EVENT_MIGRATE:
		add_migration(machine, record, event);
		break;
	case SCHED_EVENT_IRQ_ENTRY:
		cpu->irq = (struct open_interrupt){record->time, event->name};
		break;
	case SCHED_EVENT_IRQ_EXIT:
		cpu_end_irq(schedule, machine, cpu, record->time);
		break;
	case SCHED_EVENT_SOFTIRQ_ENTRY:
		cpu->softirq = (struct open_interrupt){record->time, event->name};
		break;
	case SCHED_EVENT_SOFTIRQ_EXIT:
		cpu_end_softirq(schedule, machine, cpu, record->time);
		break;
	default:
		break;
	}
	vector_for_each(listener, &schedule->listeners) {
		if (listener->event)
			listener->event(listener->context, record, event,
					task ? &task->about : NULL);
	}
}

bool schedule_add(struct schedule *schedule, const struct record *record)
{
	if (!schedule->started) {
		timeline_time_range(schedule->timeline, schedule->selection, &schedule->from,
				    &schedule->to);
		schedule->started = true;
	}
	struct machine *machine = find_machine(schedule, record->target);
	struct sched_event event = {.kind = SCHED_EVENT_NONE};

	if (record->time > schedule->to) {
		vector_for_each(each, &schedule->machines) {
			if (*each)
				(*each)->last_event = schedule->to;
		}
		return false;
	}
	if (record->type == RECORD_EVENT)
		sched_decode(&schedule->decoder, record, &event);
	if (!machine && !event.kind && record->type != RECORD_LOST)
		return true;
	if (!machine)
		machine = add_machine(schedule, record);
	if (machine->cpu_count < machine->target->cpu_count)
		add_cpus(schedule, machine);
	struct tracked_cpu *cpu = machine_cpu(machine, record->cpu);

	if (record->type == RECORD_LOST) {
		add_loss(schedule, machine, record);
	} else if (cpu && record->type != RECORD_COUNTERS) {
		add_event(schedule, machine, cpu, record, &event);
		cpu->last_event = machine->last_event = record->time;
	}
	return true;
}

void schedule_finish(struct schedule *schedule)
{
	vector_for_each(each, &schedule->machines) {
		struct machine *machine = *each;

		for (int number = 0; machine && number < machine->cpu_count; number++) {
			struct tracked_cpu *cpu = &machine->cpus[number];

			if (!cpu->last_event || !machine->has_switches)
				continue;
			follow_hotplug(schedule, machine, cpu, -1, machine->last_event);
			cpu_tell(schedule, machine, cpu, cpu_activity(cpu), machine->last_event);
		}
	}
	vector_for_each(each, &schedule->tasks) {
		struct tracked_task *task = *each;
		const struct machine *machine = find_machine(schedule, task->about.target);

		if (task->state == TASK_DEAD || !machine->has_switches)
			continue;
		refresh_names(task);
		if (task->state != TASK_WAITING)
			task->waker = (struct activity){.kind = ACTIVITY_UNKNOWN};
		tell_task(schedule, machine, task, task->cpu, machine->last_event, false);
	}
}

bool schedule_has_switches(const struct schedule *schedule, const struct target *target)
{
	const struct machine *machine = find_machine(schedule, target);

	return machine && machine->has_switches;
}

const struct sched_task *schedule_running(const struct schedule *schedule,
					  const struct record *record, uint64_t *since)
{
	const struct machine *machine = find_machine(schedule, record->target);
	const struct tracked_cpu *cpu = machine ? machine_cpu(machine, record->cpu) : NULL;

	if (!cpu || !cpu->task || cpu->task->about.tid != record->tid)
		return NULL;
	*since = MAX(cpu->task->since, schedule->from);
	return &cpu->task->about;
}

void schedule_extent(const struct schedule *schedule, const struct target *target, uint64_t *first,
		     uint64_t *latest)
{
	const struct machine *machine = find_machine(schedule, target);

	*first = machine ? machine->first_event : 0;
	*latest = machine ? machine->last_event : 0;
}

uint64_t schedule_start(const struct schedule *schedule)
{
	return schedule->from;
}

bool schedule_selects_cpu(const struct schedule *schedule, const struct record *record)
{
	return record->time >= schedule->from &&
	       find_machine(schedule, record->target)->cpus[record->cpu].selected;
}

void schedule_free(struct schedule *schedule)
{
	if (!schedule)
		return;
	vector_for_each(each, &schedule->machines) {
		struct machine *machine = *each;

		if (!machine)
			continue;
		for (int number = 0; number < machine->cpu_count; number++)
			vector_free(&machine->cpus[number].history);
		map_free(&machine->tasks, NULL);
		free(machine->cpus);
		free(machine);
	}
	vector_for_each(task, &schedule->tasks)
		free(*task);
	vector_free(&schedule->tasks);
	vector_free(&schedule->machines);
	vector_free(&schedule->listeners);
	sched_decoder_free(&schedule->decoder);
	free(schedule);
}

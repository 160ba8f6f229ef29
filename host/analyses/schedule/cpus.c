/* What each CPU did, and who is to blame for a wait. */
#include "host/analyses/schedule/state.h"

static const struct activity unknown = {ACTIVITY_UNKNOWN, .name = "unknown"};

struct activity cpu_activity(const struct tracked_cpu *cpu)
{
	if (cpu->offline)
		return (struct activity){ACTIVITY_OFFLINE, .name = "offline"};
	if (!cpu->known)
		return unknown;
	if (!cpu->task)
		return (struct activity){ACTIVITY_IDLE, .name = "idle"};
	return (struct activity){ACTIVITY_TASK, .task = &cpu->task->about};
}

const struct absence *cpu_absence(const struct machine *machine, struct tracked_cpu *cpu,
				  uint64_t time)
{
	const struct cpu *about = &machine->target->cpus[cpu->number];

	for (; cpu->absence < about->absences.count; cpu->absence++) {
		const struct absence *absence = &about->absences.items[cpu->absence];

		if (absence->to > MAX(cpu->last_event, machine->first_event))
			return absence->from <= time ? absence : NULL;
	}
	return NULL;
}

bool cpu_runs_stopper(const struct tracked_cpu *cpu)
{
	return cpu->task && starts_with(cpu->task->about.comm, "migration/");
}

void cpu_tell(struct schedule *schedule, const struct machine *machine, struct tracked_cpu *cpu,
	      struct activity activity, uint64_t until)
{
	struct past_activity past = {cpu->told_until, until, activity};

	if (past.to <= past.from)
		return;
	cpu->told_until = until;
	if (cpu->history.count < HISTORY_LENGTH)
		vector_push(&cpu->history, past);
	else
		cpu->history.items[cpu->history_total % HISTORY_LENGTH] = past;
	cpu->history_total++;

	struct cpu_span span = {machine->target, cpu->number, MAX(past.from, schedule->from),
				MIN(past.to, schedule->to), activity};

	if (!cpu->selected || span.to <= span.from)
		return;
	vector_for_each(listener, &schedule->listeners) {
		if (listener->cpu_span)
			listener->cpu_span(listener->context, &span);
	}
}

/* An interrupt counts only when its exit comes, since a user may have recorded entries alone. */
static void tell_softirq(struct schedule *schedule, const struct machine *machine,
			 struct tracked_cpu *cpu, uint64_t until)
{
	if (!cpu->softirq.name)
		return;
	cpu_tell(schedule, machine, cpu, cpu_activity(cpu), cpu->softirq.since);
	cpu_tell(schedule, machine, cpu,
		 (struct activity){ACTIVITY_SOFTIRQ, .name = cpu->softirq.name}, until);
}

void cpu_end_softirq(struct schedule *schedule, const struct machine *machine,
		     struct tracked_cpu *cpu, uint64_t time)
{
	tell_softirq(schedule, machine, cpu, time);
	cpu->softirq.name = NULL;
}

void cpu_end_irq(struct schedule *schedule, const struct machine *machine, struct tracked_cpu *cpu,
		 uint64_t time)
{
	if (!cpu->irq.name)
		return;
	tell_softirq(schedule, machine, cpu, cpu->irq.since);
	cpu_tell(schedule, machine, cpu, cpu_activity(cpu), cpu->irq.since);
	cpu_tell(schedule, machine, cpu, (struct activity){ACTIVITY_IRQ, .name = cpu->irq.name},
		 time);
	cpu->irq.name = NULL;
}

static void blame_cpu(const struct tracked_cpu *cpu, uint64_t from, uint64_t to,
		      struct shares *shares)
{
	if (cpu && to > MAX(from, cpu->told_until)) {
		shares_add(shares, cpu_activity(cpu), to - MAX(from, cpu->told_until));
		to = MAX(from, cpu->told_until);
	}
	for (size_t age = 1; cpu && age <= cpu->history.count && to > from; age++) {
		const struct past_activity *past =
			&cpu->history.items[(cpu->history_total - age) % HISTORY_LENGTH];

		if (past->from < to) {
			shares_add(shares, past->activity, to - MAX(from, past->from));
			to = MAX(from, past->from);
		}
	}
	if (to > from)
		shares_add(shares, unknown, to - from);
}

void schedule_blame(const struct schedule *schedule, const struct task_span *wait,
		    struct shares *shares)
{
	const struct tracked_task *task = schedule->tasks.items[wait->task->index];
	const struct machine *machine = schedule->machines.items[wait->task->target->index];
	uint64_t moved_at = MIN(MAX(task->moved_at, wait->from), wait->to);

	blame_cpu(machine_cpu(machine, task->left_cpu), wait->from, moved_at, shares);
	blame_cpu(machine_cpu(machine, wait->cpu), moved_at, wait->to, shares);
}

void activity_add_name(struct buffer *out, struct activity activity)
{
	if (activity.kind == ACTIVITY_TASK)
		buffer_printf(out, "%s-%d", activity.task->comm, activity.task->tid);
	else
		buffer_add_text(out, activity.name ? activity.name : unknown.name);
}

#include <inttypes.h>

#include "host/views/cells.h"
#include "host/views/sched/sched.h"

enum {
	NAME_WIDTH = 24,
	SHARES_SHOWN = 4
};

static void add_activity(struct buffer *out, int width, struct activity activity)
{
	struct buffer name = {0};

	activity_add_name(&name, activity);
	cell_text(out, width, buffer_text(&name));
	buffer_free(&name);
}

static void add_task(struct buffer *out, const struct sched_task *task)
{
	add_activity(out, NAME_WIDTH, (struct activity){ACTIVITY_TASK, .task = task});
}

static void add_shares(struct buffer *out, const struct shares *shares, uint64_t whole)
{
	for (size_t i = 0; i < MIN(shares->list.count, SHARES_SHOWN); i++) {
		buffer_add_text(out, i ? ", " : "");
		add_activity(out, 0, shares->list.items[i].activity);
		buffer_printf(out, " %.1f%%", percent_of(shares->list.items[i].time, whole));
	}
	if (shares->list.count > SHARES_SHOWN)
		buffer_printf(out, " and %zu more", shares->list.count - SHARES_SHOWN);
	buffer_add_char(out, '\n');
}

static void print_heading(struct output *output, const char *title, const char *columns)
{
	buffer_add_char(&output->buffer, '\n');
	print_styled_line(output, STYLE_BOLD, title);
	print_styled_line(output, STYLE_DIM, columns);
}

static void print_overview(struct output *output, const struct target_summary *target,
			   bool label_target)
{
	static const double shares[] = {0.5, 0.9, 0.99, 0.999};
	struct buffer *out = &output->buffer;

	if (label_target) {
		cell_text(out, 0, target->target->name);
		buffer_add_text(out, ": ");
	}
	cell_duration(out, 0, target->to - MIN(target->from, target->to));
	buffer_printf(out, ", %zu tasks, %" PRIu64 " wake-ups\n", target->tasks.count,
		      target->latency.count);
	if (!target->latency.count)
		return;
	buffer_add_text(out, "Wake-up latency: ");
	for (size_t i = 0; i < ARRAY_SIZE(shares); i++) {
		buffer_printf(out, "p%g ", shares[i] * 100);
		cell_duration(out, 0, histogram_percentile(&target->latency, shares[i]));
		buffer_add_text(out, ", ");
	}
	buffer_add_text(out, "max ");
	cell_duration(out, 0, target->latency.max);
	buffer_add_char(out, '\n');
}

static void print_cpus(struct output *output, const struct target_summary *target)
{
	static const enum activity_kind kinds[] = {ACTIVITY_TASK, ACTIVITY_IRQ, ACTIVITY_SOFTIRQ,
						   ACTIVITY_IDLE, ACTIVITY_UNKNOWN};
	struct buffer *out = &output->buffer;

	print_heading(
		output, "CPUs",
		"  CPU   TASKS     IRQ SOFTIRQ    IDLE UNKNOWN  SWITCHES  INTERRUPTS OFFLINE");
	vector_for_each(cpu, &target->cpus) {
		if (!cpu->total)
			continue;
		cell_count(out, 5, (uint64_t)(cpu - target->cpus.items));
		for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
			buffer_printf(out, "%7.1f%%", percent_of(cpu->time[kinds[i]], cpu->total));
		cell_count(out, 10, cpu->switches);
		cell_count(out, 12, cpu->interrupts);
		buffer_printf(out, "%7.1f%%\n",
			      percent_of(cpu->time[ACTIVITY_OFFLINE], cpu->total));
	}
}

static void add_duration_if(struct buffer *out, bool known, uint64_t duration)
{
	if (known)
		cell_duration(out, 10, duration);
	else
		buffer_printf(out, "%10s", "-");
}

static void print_tasks(struct output *output, const struct target_summary *target)
{
	struct buffer *out = &output->buffer;

	print_heading(output, "Tasks",
		      "  TASK                           RUN  RUNNABLE     SLEEP  SWITCHES MEAN WAIT"
		      "  MAX WAIT  WAKE-UPS       P50       P99       MAX");
	vector_for_each(each, &target->tasks) {
		const struct task_summary *task = *each;
		const struct histogram *latency = &task->latency;

		buffer_add_text(out, "  ");
		add_task(out, task->task);
		cell_duration(out, 10, task->time[TASK_RUNNING]);
		cell_duration(out, 10, task->time[TASK_WAITING]);
		cell_duration(out, 10, task->time[TASK_SLEEPING] + task->time[TASK_BLOCKED]);
		cell_count(out, 10, task->switches);
		add_duration_if(out, task->waits, task->wait_sum / MAX(task->waits, 1));
		add_duration_if(out, task->waits, task->wait_max);
		cell_count(out, 10, latency->count);
		add_duration_if(out, latency->count, histogram_percentile(latency, 0.5));
		add_duration_if(out, latency->count, histogram_percentile(latency, 0.99));
		add_duration_if(out, latency->count, latency->max);
		buffer_add_char(out, '\n');
		output_pace(output);
	}
}

static void print_worst(struct output *output, const struct target_summary *target)
{
	struct buffer *out = &output->buffer;

	if (!target->worst.count)
		return;
	print_heading(output, "Slowest wake-ups",
		      "  TASK                       LATENCY       WOKEN AT  CPU  "
		      "WOKEN BY                 WHAT RAN INSTEAD");
	vector_for_each(wakeup, &target->worst) {
		buffer_add_text(out, "  ");
		add_task(out, wakeup->task);
		cell_duration(out, 10, wakeup->latency);
		cell_time(out, 15, wakeup->time);
		buffer_printf(out, "%5d  ", wakeup->cpu);
		add_activity(out, NAME_WIDTH, wakeup->waker);
		buffer_add_char(out, ' ');
		add_shares(out, &wakeup->instead, wakeup->latency);
	}
}

static void print_split(struct buffer *out, const struct guest_split *split)
{
	buffer_add_text(out, "  ");
	if (split->task)
		add_task(out, split->task);
	else
		buffer_printf(out, "vCPU %-*d", NAME_WIDTH - (int)strlen("vCPU "), split->vcpu);
	cell_duration(out, 10, split->total);
	buffer_printf(out, "%9.1f%%%9.1f%%%10.1f%%\n",
		      percent_of(guest_split_running(split), split->total),
		      percent_of(shares_total(&split->exits), split->total),
		      percent_of(shares_total(&split->preempted), split->total));
	if (split->exits.list.count) {
		buffer_add_text(out, "      exits: ");
		add_shares(out, &split->exits, split->total);
	}
	if (split->preempted.list.count) {
		buffer_add_text(out, "      preempted by: ");
		add_shares(out, &split->preempted, split->total);
	}
}

static void print_guest(struct output *output, const struct guests *guests,
			const struct target *guest)
{
	print_heading(output, "As the hypervisor saw it",
		      "  TASK                          TIME   RUNNING  IN EXITS  PREEMPTED");
	vector_for_each(split, &guests->splits) {
		if ((*split)->guest == guest && (*split)->total)
			print_split(&output->buffer, *split);
	}
}

void sched_print_text(struct output *output, const struct sched_summary *summary,
		      const struct target_summary *target, bool label_target)
{
	print_overview(output, target, label_target);
	print_cpus(output, target);
	print_worst(output, target);
	print_tasks(output, target);
	if (guests_saw_host(&summary->guests, target->target))
		print_guest(output, &summary->guests, target->target);
}

/* The scheduling summary as tables. */
#include <inttypes.h>

#include "host/views/sched/sched.h"
#include "host/views/sched/tasks.h"
#include "host/views/table.h"

enum {
	INDENT = 2,
	NAME_WIDTH = 24,
	SHARES_SHOWN = 4
};

static const struct column cpu_columns[] = {
	{"CPU", .width = 5},	   {"TASKS", .width = 8},	{"IRQ", .width = 8},
	{"SOFTIRQ", .width = 8},   {"IDLE", .width = 8},	{"UNKNOWN", .width = 8},
	{"SWITCHES", .width = 10}, {"INTERRUPTS", .width = 12}, {"OFFLINE", .width = 8},
};

static const struct column task_columns[] = {
	{"TASK", .width = NAME_WIDTH, .left = true},
	{"RUN", .width = 10},
	{"RUNNABLE", .width = 10},
	{"SLEEP", .width = 10},
	{"SWITCHES", .width = 10},
	{"MEAN WAIT", .width = 10},
	{"MAX WAIT", .width = 10},
	{"WAKE-UPS", .width = 10},
	{"P50", .width = 10},
	{"P99", .width = 10},
	{"MAX", .width = 10, .gap = 2},
	{"PRIORITY", .left = true},
};

static const struct column wakeup_columns[] = {
	{"TASK", .width = NAME_WIDTH, .left = true},
	{"PRIORITY", .width = 8, .left = true},
	{"LATENCY", .width = 10},
	{"TIMER LATE", .width = 12},
	{"WOKEN AT", .width = 15},
	{"CPU", .width = 5, .gap = 2},
	{"WOKEN BY", .width = NAME_WIDTH, .left = true, .gap = 1},
	{"WHAT RAN INSTEAD", .left = true},
};

static const struct column preemption_columns[] = {
	{"TASK", .width = NAME_WIDTH, .left = true},
	{"PRIORITY", .width = 8, .left = true},
	{"WAIT", .width = 10},
	{"PREEMPTED AT", .width = 15},
	{"CPU", .width = 5, .gap = 2},
	{"WHAT RAN INSTEAD", .left = true},
};

static const struct column guest_columns[] = {
	{"TASK", .width = NAME_WIDTH, .left = true},
	{"TIME", .width = 10},
	{"RUNNING", .width = 10},
	{"IN EXITS", .width = 10},
	{"PREEMPTED", .width = 11},
};

static void activity_cell(struct table *table, struct activity activity)
{
	activity_add_text(table_open_cell(table), activity);
	table_close_cell(table);
}

static void task_cell(struct table *table, const struct sched_task *task)
{
	activity_cell(table, (struct activity){ACTIVITY_TASK, .task = task});
}

static void priority_cell(struct table *table, const struct sched_task *task, int priority)
{
	priority_add_text(table_open_cell(table), task, priority);
	table_close_cell(table);
}

static void add_shares(struct buffer *out, const struct shares *shares, uint64_t whole)
{
	for (size_t i = 0; i < MIN(shares->list.count, SHARES_SHOWN); i++) {
		buffer_add_text(out, i ? ", " : "");
		activity_add_text(out, shares->list.items[i].activity);
		buffer_printf(out, " %.1f%%", percent_of(shares->list.items[i].time, whole));
	}
	if (shares->list.count > SHARES_SHOWN)
		buffer_printf(out, " and %zu more", shares->list.count - SHARES_SHOWN);
}

static void print_heading(struct output *output, const char *title, struct table *table)
{
	buffer_add_char(&output->buffer, '\n');
	style_add(&output->buffer, output->colour, STYLE_BOLD);
	buffer_add_text(&output->buffer, title);
	style_add(&output->buffer, output->colour, STYLE_PLAIN);
	buffer_add_char(&output->buffer, '\n');
	table_print_headings(table, output->colour, STYLE_DIM);
}

static void print_overview(struct output *output, const struct target_summary *target,
			   bool label_target)
{
	static const double shares[] = {0.5, 0.9, 0.99, 0.999};
	struct buffer *out = &output->buffer;

	if (label_target) {
		text_add_printable_string(out, target->target->name);
		buffer_add_text(out, ": ");
	}
	cell_duration(out, target->to - MIN(target->from, target->to));
	buffer_printf(out, ", %zu tasks, %" PRIu64 " wake-ups\n", target->tasks.count,
		      target->latency.count);
	if (!target->latency.count)
		return;
	buffer_add_text(out, "Wake-up latency: ");
	for (size_t i = 0; i < ARRAY_SIZE(shares); i++) {
		buffer_printf(out, "p%g ", shares[i] * 100);
		cell_duration(out, histogram_percentile(&target->latency, shares[i]));
		buffer_add_text(out, ", ");
	}
	buffer_add_text(out, "max ");
	cell_duration(out, target->latency.max);
	buffer_add_char(out, '\n');
}

static void print_cpus(struct output *output, const struct target_summary *target)
{
	static const enum activity_kind kinds[] = {ACTIVITY_TASK, ACTIVITY_IRQ, ACTIVITY_SOFTIRQ,
						   ACTIVITY_IDLE, ACTIVITY_UNKNOWN};
	struct table table = TABLE(&output->buffer, cpu_columns, 0);

	print_heading(output, "CPUs", &table);
	vector_for_each(cpu, &target->cpus) {
		if (!cpu->total)
			continue;
		table_count(&table, (uint64_t)(cpu - target->cpus.items));
		for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
			table_percent(&table, cpu->time[kinds[i]], cpu->total);
		table_count(&table, cpu->switches);
		table_count(&table, cpu->interrupts);
		table_percent(&table, cpu->time[ACTIVITY_OFFLINE], cpu->total);
		table_end_row(&table);
	}
}

static void duration_cell_if(struct table *table, bool known, uint64_t duration)
{
	if (known)
		table_duration(table, duration);
	else
		table_text(table, "-");
}

static void print_tasks(struct output *output, const struct target_summary *target)
{
	struct table table = TABLE(&output->buffer, task_columns, INDENT);

	print_heading(output, "Tasks", &table);
	vector_for_each(each, &target->tasks) {
		const struct task_summary *task = *each;
		const struct histogram *latency = &task->latency;

		task_cell(&table, task->task);
		table_duration(&table, task->time[TASK_RUNNING]);
		table_duration(&table, task->time[TASK_WAITING]);
		table_duration(&table, task->time[TASK_SLEEPING] + task->time[TASK_BLOCKED]);
		table_count(&table, task->switches);
		duration_cell_if(&table, task->waits, task->wait_sum / MAX(task->waits, 1));
		duration_cell_if(&table, task->waits, task->wait_max);
		table_count(&table, latency->count);
		duration_cell_if(&table, latency->count, histogram_percentile(latency, 0.5));
		duration_cell_if(&table, latency->count, histogram_percentile(latency, 0.99));
		duration_cell_if(&table, latency->count, latency->max);
		priority_cell(&table, task->task, task->task->priority);
		table_end_row(&table);
		output_pace(output);
	}
}

static void print_worst(struct output *output, const char *title, struct table *table,
			const slow_waits *waits)
{
	if (waits->count)
		print_heading(output, title, table);
	vector_for_each(wait, waits) {
		bool woken = wait->waker.kind != ACTIVITY_UNKNOWN;

		task_cell(table, wait->task);
		priority_cell(table, wait->task, wait->priority);
		table_duration(table, wait->latency);
		if (woken)
			duration_cell_if(table, wait->has_timer, wait->timer_late);
		cell_time(table_open_cell(table), wait->time);
		table_close_cell(table);
		table_printf(table, "%d", wait->cpu);
		if (woken)
			activity_cell(table, wait->waker);
		add_shares(table_open_cell(table), &wait->instead, wait->latency);
		table_end_row(table);
	}
}

static void print_shares_below(struct buffer *out, const char *label, const struct shares *shares,
			       uint64_t whole)
{
	if (!shares->list.count)
		return;
	buffer_printf(out, "      %s: ", label);
	add_shares(out, shares, whole);
	buffer_add_char(out, '\n');
}

static void print_split(struct table *table, const struct guest_split *split)
{
	if (split->task)
		task_cell(table, split->task);
	else
		table_printf(table, "vCPU %d", split->vcpu);
	table_duration(table, split->total);
	table_percent(table, guest_split_running(split), split->total);
	table_percent(table, shares_total(&split->exits), split->total);
	table_percent(table, shares_total(&split->preempted), split->total);
	table_end_row(table);
	print_shares_below(table->out, "exits", &split->exits, split->total);
	print_shares_below(table->out, "preempted by", &split->preempted, split->total);
}

static void print_guest(struct output *output, const struct guests *guests,
			const struct target *guest)
{
	struct table table = TABLE(&output->buffer, guest_columns, INDENT);

	print_heading(output, "As the hypervisor saw it", &table);
	vector_for_each(split, &guests->splits) {
		if ((*split)->guest == guest && (*split)->total)
			print_split(&table, *split);
	}
}

void sched_print_text(struct output *output, const struct sched_summary *summary,
		      const struct target_summary *target, bool label_target)
{
	print_overview(output, target, label_target);
	print_cpus(output, target);
	print_worst(output, "Slowest wake-ups", &TABLE(&output->buffer, wakeup_columns, INDENT),
		    &target->worst);
	print_worst(output, "Longest waits after a preemption",
		    &TABLE(&output->buffer, preemption_columns, INDENT),
		    &target->worst_preemptions);
	print_tasks(output, target);
	if (guests_saw_host(&summary->guests, target->target))
		print_guest(output, &summary->guests, target->target);
}

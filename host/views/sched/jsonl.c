#include "host/base/text.h"
#include "host/views/sched/sched.h"

static void add_number(struct buffer *out, const char *key, uint64_t value)
{
	buffer_printf(out, ",\"%s\":", key);
	text_add_unsigned(out, value);
}

static void add_string(struct buffer *out, const char *key, const char *value)
{
	buffer_printf(out, ",\"%s\":", key);
	text_add_json(out, value, strlen(value));
}

static void open_line(struct buffer *out, const char *type, const struct target *target)
{
	buffer_printf(out, "{\"type\":\"%s\"", type);
	add_string(out, "target", target->name);
}

static void add_task(struct buffer *out, const struct sched_task *task)
{
	if (task->pid >= 0)
		add_number(out, "pid", (uint64_t)task->pid);
	add_number(out, "tid", (uint64_t)task->tid);
	add_string(out, "comm", task->comm);
}

/* Leaves the object open. */
static void open_activity(struct buffer *out, struct activity activity)
{
	static const char *const kinds[] = {"unknown", "idle", "task", "irq", "softirq"};

	buffer_printf(out, "{\"kind\":\"%s\"", kinds[activity.kind]);
	if (activity.task)
		add_task(out, activity.task);
	else
		add_string(out, "name", activity.name);
}

static void add_shares(struct buffer *out, const char *key, const struct shares *shares)
{
	buffer_printf(out, ",\"%s\":[", key);
	vector_for_each(share, &shares->list) {
		buffer_fill(out, ',', share != shares->list.items);
		open_activity(out, share->activity);
		add_number(out, "duration", share->time);
		buffer_add_char(out, '}');
	}
	buffer_add_char(out, ']');
}

static void add_latency(struct buffer *out, const struct histogram *latency)
{
	add_number(out, "wakeups", latency->count);
	if (!latency->count)
		return;
	add_number(out, "latency_mean", latency->sum / latency->count);
	add_number(out, "latency_p50", histogram_percentile(latency, 0.5));
	add_number(out, "latency_p90", histogram_percentile(latency, 0.9));
	add_number(out, "latency_p99", histogram_percentile(latency, 0.99));
	add_number(out, "latency_p999", histogram_percentile(latency, 0.999));
	add_number(out, "latency_max", latency->max);
}

static void add_cpu_line(struct buffer *out, const struct target_summary *target,
			 const struct cpu_summary *cpu)
{
	open_line(out, "cpu", target->target);
	add_number(out, "cpu", (uint64_t)(cpu - target->cpus.items));
	add_number(out, "tasks", cpu->time[ACTIVITY_TASK]);
	add_number(out, "irq", cpu->time[ACTIVITY_IRQ]);
	add_number(out, "softirq", cpu->time[ACTIVITY_SOFTIRQ]);
	add_number(out, "idle", cpu->time[ACTIVITY_IDLE]);
	add_number(out, "unknown", cpu->time[ACTIVITY_UNKNOWN]);
	add_number(out, "switches", cpu->switches);
	add_number(out, "interrupts", cpu->interrupts);
	buffer_add_text(out, "}\n");
}

static void add_task_line(struct buffer *out, const struct task_summary *task)
{
	open_line(out, "task", task->task->target);
	add_task(out, task->task);
	add_number(out, "run", task->time[TASK_RUNNING]);
	add_number(out, "runnable", task->time[TASK_WAITING]);
	add_number(out, "sleep", task->time[TASK_SLEEPING] + task->time[TASK_BLOCKED]);
	add_number(out, "blocked", task->time[TASK_BLOCKED]);
	add_number(out, "switches", task->switches);
	add_number(out, "waits", task->waits);
	if (task->waits) {
		add_number(out, "wait_mean", task->wait_sum / task->waits);
		add_number(out, "wait_max", task->wait_max);
		add_number(out, "wait_max_time", task->wait_max_at);
	}
	add_latency(out, &task->latency);
	buffer_add_text(out, "}\n");
}

static void add_wakeup_line(struct buffer *out, const struct slow_wakeup *wakeup)
{
	open_line(out, "wakeup", wakeup->task->target);
	add_task(out, wakeup->task);
	add_number(out, "cpu", (uint64_t)wakeup->cpu);
	add_number(out, "time", wakeup->time);
	add_number(out, "latency", wakeup->latency);
	buffer_add_text(out, ",\"waker\":");
	open_activity(out, wakeup->waker);
	buffer_add_char(out, '}');
	add_shares(out, "instead", &wakeup->instead);
	buffer_add_text(out, "}\n");
}

static void add_split_line(struct buffer *out, const struct guest_split *split)
{
	open_line(out, split->task ? "guest_task" : "vcpu", split->guest);
	if (split->task) {
		add_task(out, split->task);
	} else {
		add_number(out, "cpu", (uint64_t)split->vcpu);
		add_number(out, "host_tid",
			   (uint64_t)split->guest->vcpu_threads.items[split->vcpu]);
	}
	add_number(out, "duration", split->total);
	add_number(out, "running", guest_split_running(split));
	add_number(out, "in_exits", shares_total(&split->exits));
	add_number(out, "preempted", shares_total(&split->preempted));
	buffer_add_text(out, ",\"exits\":{");
	vector_for_each(share, &split->exits.list) {
		buffer_fill(out, ',', share != split->exits.list.items);
		text_add_json(out, share->activity.name, strlen(share->activity.name));
		buffer_add_char(out, ':');
		text_add_unsigned(out, share->time);
	}
	buffer_add_char(out, '}');
	add_shares(out, "preempted_by", &split->preempted);
	buffer_add_text(out, "}\n");
}

void sched_add_jsonl(struct buffer *out, const struct sched_summary *summary,
		     const struct target_summary *target)
{
	open_line(out, "summary", target->target);
	add_number(out, "time", MIN(target->from, target->to));
	add_number(out, "duration", target->to - MIN(target->from, target->to));
	add_latency(out, &target->latency);
	buffer_add_text(out, "}\n");
	vector_for_each(cpu, &target->cpus) {
		if (cpu->total)
			add_cpu_line(out, target, cpu);
	}
	vector_for_each(wakeup, &target->worst)
		add_wakeup_line(out, wakeup);
	vector_for_each(task, &target->tasks)
		add_task_line(out, *task);
	if (!guests_saw_host(&summary->guests, target->target))
		return;
	vector_for_each(split, &summary->guests.splits) {
		if ((*split)->guest == target->target && (*split)->total)
			add_split_line(out, *split);
	}
}

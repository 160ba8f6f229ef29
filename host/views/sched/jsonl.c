/* The scheduling summary as JSON lines. */
#include "host/base/json.h"
#include "host/views/sched/sched.h"

static void open_line(struct buffer *out, const char *type, const struct target *target)
{
	json_open_line(out, type);
	json_string(out, "target", target->name);
}

static void add_task(struct buffer *out, const struct sched_task *task)
{
	if (task->pid >= 0)
		json_unsigned(out, "pid", (uint64_t)task->pid);
	json_unsigned(out, "tid", (uint64_t)task->tid);
	json_string(out, "comm", task->comm);
}

/* Leaves the object open. */
static void open_activity(struct buffer *out, const char *key, struct activity activity)
{
	static const char *const kinds[] = {"unknown", "idle", "task", "irq", "softirq", "offline"};

	json_open_object(out, key);
	json_string(out, "kind", kinds[activity.kind]);
	if (activity.kind == ACTIVITY_TASK)
		add_task(out, activity.task);
	else
		json_string(out, "name", activity.name);
}

static void add_shares(struct buffer *out, const char *key, const struct shares *shares)
{
	json_open_array(out, key);
	vector_for_each(share, &shares->list) {
		open_activity(out, NULL, share->activity);
		json_unsigned(out, "duration", share->time);
		json_close_object(out);
	}
	json_close_array(out);
}

static void add_latency(struct buffer *out, const struct histogram *latency)
{
	json_unsigned(out, "wakeups", latency->count);
	if (!latency->count)
		return;
	json_unsigned(out, "latency_mean", latency->sum / latency->count);
	json_unsigned(out, "latency_p50", histogram_percentile(latency, 0.5));
	json_unsigned(out, "latency_p90", histogram_percentile(latency, 0.9));
	json_unsigned(out, "latency_p99", histogram_percentile(latency, 0.99));
	json_unsigned(out, "latency_p999", histogram_percentile(latency, 0.999));
	json_unsigned(out, "latency_max", latency->max);
}

static void add_cpu_line(struct buffer *out, const struct target_summary *target,
			 const struct cpu_summary *cpu)
{
	open_line(out, "cpu", target->target);
	json_unsigned(out, "cpu", (uint64_t)(cpu - target->cpus.items));
	json_unsigned(out, "tasks", cpu->time[ACTIVITY_TASK]);
	json_unsigned(out, "irq", cpu->time[ACTIVITY_IRQ]);
	json_unsigned(out, "softirq", cpu->time[ACTIVITY_SOFTIRQ]);
	json_unsigned(out, "idle", cpu->time[ACTIVITY_IDLE]);
	json_unsigned(out, "unknown", cpu->time[ACTIVITY_UNKNOWN]);
	json_unsigned(out, "offline", cpu->time[ACTIVITY_OFFLINE]);
	json_unsigned(out, "switches", cpu->switches);
	json_unsigned(out, "interrupts", cpu->interrupts);
	json_close_line(out);
}

static void add_task_line(struct buffer *out, const struct task_summary *task)
{
	open_line(out, "task", task->task->target);
	add_task(out, task->task);
	json_unsigned(out, "run", task->time[TASK_RUNNING]);
	json_unsigned(out, "runnable", task->time[TASK_WAITING]);
	json_unsigned(out, "sleep", task->time[TASK_SLEEPING] + task->time[TASK_BLOCKED]);
	json_unsigned(out, "blocked", task->time[TASK_BLOCKED]);
	json_unsigned(out, "switches", task->switches);
	json_unsigned(out, "waits", task->waits);
	if (task->waits) {
		json_unsigned(out, "wait_mean", task->wait_sum / task->waits);
		json_unsigned(out, "wait_max", task->wait_max);
		json_unsigned(out, "wait_max_time", task->wait_max_at);
	}
	add_latency(out, &task->latency);
	json_close_line(out);
}

static void add_wakeup_line(struct buffer *out, const struct slow_wakeup *wakeup)
{
	open_line(out, "wakeup", wakeup->task->target);
	add_task(out, wakeup->task);
	json_unsigned(out, "cpu", (uint64_t)wakeup->cpu);
	json_unsigned(out, "time", wakeup->time);
	json_unsigned(out, "latency", wakeup->latency);
	open_activity(out, "waker", wakeup->waker);
	json_close_object(out);
	add_shares(out, "instead", &wakeup->instead);
	json_close_line(out);
}

static void add_split_line(struct buffer *out, const struct guest_split *split)
{
	open_line(out, split->task ? "guest_task" : "vcpu", split->guest);
	if (split->task) {
		add_task(out, split->task);
	} else {
		json_unsigned(out, "cpu", (uint64_t)split->vcpu);
		json_unsigned(out, "host_tid",
			      (uint64_t)split->guest->vcpu_threads.items[split->vcpu]);
	}
	json_unsigned(out, "duration", split->total);
	json_unsigned(out, "running", guest_split_running(split));
	json_unsigned(out, "in_exits", shares_total(&split->exits));
	json_unsigned(out, "preempted", shares_total(&split->preempted));
	json_open_object(out, "exits");
	vector_for_each(share, &split->exits.list) {
		json_key(out, share->activity.name);
		json_unsigned(out, NULL, share->time);
	}
	json_close_object(out);
	add_shares(out, "preempted_by", &split->preempted);
	json_close_line(out);
}

void sched_add_jsonl(struct buffer *out, const struct sched_summary *summary,
		     const struct target_summary *target)
{
	open_line(out, "summary", target->target);
	json_unsigned(out, "time", MIN(target->from, target->to));
	json_unsigned(out, "duration", target->to - MIN(target->from, target->to));
	add_latency(out, &target->latency);
	json_close_line(out);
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

#include "host/base/json.h"
#include "host/views/sched/sched.h"

static void open_line(struct buffer *out, const char *type, const struct target *target)
{
	buffer_printf(out, "{\"type\":\"%s\"", type);
	ADD_STRING(out, "target", target->name);
}

static void add_task(struct buffer *out, const struct sched_task *task)
{
	if (task->pid >= 0)
		ADD_NUMBER(out, "pid", (uint64_t)task->pid);
	ADD_NUMBER(out, "tid", (uint64_t)task->tid);
	ADD_STRING(out, "comm", task->comm);
}

/* Leaves the object open. */
static void open_activity(struct buffer *out, struct activity activity)
{
	static const char *const kinds[] = {"unknown", "idle", "task", "irq", "softirq", "offline"};

	buffer_printf(out, "{\"kind\":\"%s\"", kinds[activity.kind]);
	if (activity.kind == ACTIVITY_TASK)
		add_task(out, activity.task);
	else
		ADD_STRING(out, "name", activity.name);
}

static void add_shares(struct buffer *out, const char *key, const struct shares *shares)
{
	buffer_printf(out, ",\"%s\":[", key);
	vector_for_each(share, &shares->list) {
		buffer_fill(out, ',', share != shares->list.items);
		open_activity(out, share->activity);
		ADD_NUMBER(out, "duration", share->time);
		buffer_add_char(out, '}');
	}
	buffer_add_char(out, ']');
}

static void add_latency(struct buffer *out, const struct histogram *latency)
{
	ADD_NUMBER(out, "wakeups", latency->count);
	if (!latency->count)
		return;
	ADD_NUMBER(out, "latency_mean", latency->sum / latency->count);
	ADD_NUMBER(out, "latency_p50", histogram_percentile(latency, 0.5));
	ADD_NUMBER(out, "latency_p90", histogram_percentile(latency, 0.9));
	ADD_NUMBER(out, "latency_p99", histogram_percentile(latency, 0.99));
	ADD_NUMBER(out, "latency_p999", histogram_percentile(latency, 0.999));
	ADD_NUMBER(out, "latency_max", latency->max);
}

static void add_cpu_line(struct buffer *out, const struct target_summary *target,
			 const struct cpu_summary *cpu)
{
	open_line(out, "cpu", target->target);
	ADD_NUMBER(out, "cpu", (uint64_t)(cpu - target->cpus.items));
	ADD_NUMBER(out, "tasks", cpu->time[ACTIVITY_TASK]);
	ADD_NUMBER(out, "irq", cpu->time[ACTIVITY_IRQ]);
	ADD_NUMBER(out, "softirq", cpu->time[ACTIVITY_SOFTIRQ]);
	ADD_NUMBER(out, "idle", cpu->time[ACTIVITY_IDLE]);
	ADD_NUMBER(out, "unknown", cpu->time[ACTIVITY_UNKNOWN]);
	ADD_NUMBER(out, "offline", cpu->time[ACTIVITY_OFFLINE]);
	ADD_NUMBER(out, "switches", cpu->switches);
	ADD_NUMBER(out, "interrupts", cpu->interrupts);
	buffer_add_text(out, "}\n");
}

static void add_task_line(struct buffer *out, const struct task_summary *task)
{
	open_line(out, "task", task->task->target);
	add_task(out, task->task);
	ADD_NUMBER(out, "run", task->time[TASK_RUNNING]);
	ADD_NUMBER(out, "runnable", task->time[TASK_WAITING]);
	ADD_NUMBER(out, "sleep", task->time[TASK_SLEEPING] + task->time[TASK_BLOCKED]);
	ADD_NUMBER(out, "blocked", task->time[TASK_BLOCKED]);
	ADD_NUMBER(out, "switches", task->switches);
	ADD_NUMBER(out, "waits", task->waits);
	if (task->waits) {
		ADD_NUMBER(out, "wait_mean", task->wait_sum / task->waits);
		ADD_NUMBER(out, "wait_max", task->wait_max);
		ADD_NUMBER(out, "wait_max_time", task->wait_max_at);
	}
	add_latency(out, &task->latency);
	buffer_add_text(out, "}\n");
}

static void add_wakeup_line(struct buffer *out, const struct slow_wakeup *wakeup)
{
	open_line(out, "wakeup", wakeup->task->target);
	add_task(out, wakeup->task);
	ADD_NUMBER(out, "cpu", (uint64_t)wakeup->cpu);
	ADD_NUMBER(out, "time", wakeup->time);
	ADD_NUMBER(out, "latency", wakeup->latency);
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
		ADD_NUMBER(out, "cpu", (uint64_t)split->vcpu);
		ADD_NUMBER(out, "host_tid",
			   (uint64_t)split->guest->vcpu_threads.items[split->vcpu]);
	}
	ADD_NUMBER(out, "duration", split->total);
	ADD_NUMBER(out, "running", guest_split_running(split));
	ADD_NUMBER(out, "in_exits", shares_total(&split->exits));
	ADD_NUMBER(out, "preempted", shares_total(&split->preempted));
	buffer_add_text(out, ",\"exits\":{");
	vector_for_each(share, &split->exits.list) {
		buffer_fill(out, ',', share != split->exits.list.items);
		json_add_string(out, share->activity.name);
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
	ADD_NUMBER(out, "time", MIN(target->from, target->to));
	ADD_NUMBER(out, "duration", target->to - MIN(target->from, target->to));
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

#include "host/views/sched/tasks.h"

#include "host/base/json.h"

void activity_add_text(struct buffer *out, struct activity activity)
{
	AUTO(buffer_free) struct buffer name = {0};

	activity_add_name(&name, activity);
	text_add_printable_string(out, buffer_text(&name));
}

void priority_add_text(struct buffer *out, const struct sched_task *task, int priority)
{
	struct policy policy = policy_of(task->target, task->tid, priority);

	if (!policy.name || priority == PRIORITY_DEADLINE)
		buffer_add_text(out, policy.name ?: "-");
	else
		buffer_printf(out, "%s %d", priority_is_realtime(priority) ? policy.name : "nice",
			      policy.level);
}

void task_add_json(struct buffer *out, const struct sched_task *task)
{
	if (task->pid >= 0)
		json_unsigned(out, "pid", (uint64_t)task->pid);
	json_unsigned(out, "tid", (uint64_t)task->tid);
	json_string(out, "comm", task->comm);
}

void priority_add_json(struct buffer *out, const struct sched_task *task, int priority)
{
	struct policy policy = policy_of(task->target, task->tid, priority);

	json_optional_string(out, "policy", policy.name);
	if (policy.name && priority != PRIORITY_DEADLINE)
		json_signed(out, priority_is_realtime(priority) ? "priority" : "nice",
			    policy.level);
}

void activity_open_json(struct buffer *out, const char *key, struct activity activity)
{
	json_open_object(out, key);
	json_string(out, "kind", activity_kind_name(activity.kind));
	if (activity.kind == ACTIVITY_TASK)
		task_add_json(out, activity.task);
	else
		json_string(out, "name", activity.name);
}

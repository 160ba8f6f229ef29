/* A delay and its path as a line of JSON. */
#include <stdio.h>

#include "host/base/json.h"
#include "host/views/report/line.h"
#include "host/views/sched/tasks.h"
#include "host/views/why/why.h"

static void add_stack(struct buffer *out, const char *key, const struct place *place)
{
	if (!place)
		return;
	json_open_array(out, key);
	for (size_t i = 0; i < place->stack.count; i++)
		report_frame_json(out, place->stack.frames[i]);
	json_close_array(out);
}

static void add_task(struct buffer *out, const struct cause *cause, const struct delay *delay)
{
	if (cause->task->target != delay->target)
		json_string(out, "target", cause->task->target->name);
	task_add_json(out, cause->task);
	priority_add_json(out, cause->task, cause->priority);
}

static void add_activity(struct buffer *out, const char *key, struct activity activity,
			 int priority)
{
	activity_open_json(out, key, activity);
	if (activity.kind == ACTIVITY_TASK)
		priority_add_json(out, activity.task, priority);
	json_close_object(out);
}

static void add_device(struct buffer *out, const struct sleep *sleep)
{
	char device[2 * NUMBER_ROOM];

	snprintf(device, sizeof(device), DEVICE_FORMAT, DEVICE_NUMBERS(sleep->device));
	if (sleep->by_io)
		json_string(out, "device", device);
}

/* Adds the index of the nearest wait, at the cause or above it. */
static void add_wait_index(struct buffer *out, const char *key, const struct cause *cause)
{
	while (cause && !cause->sleep)
		cause = cause->parent;
	if (cause)
		json_unsigned(out, key, cause->sleep_index);
}

static void add_waits(struct buffer *out, const struct cause *cause, const struct delay *delay)
{
	const struct sleep *sleep = cause->sleep;

	if (sleep) {
		json_open_object(out, NULL);
		add_task(out, cause, delay);
		json_unsigned(out, "duration", cause->duration);
		add_wait_index(out, "parent", cause->parent);
		json_optional_string(out, "on",
				     sleep->is_birth ? "birth"
				     : sleep->place  ? sleep->place->object
						     : NULL);
		add_device(out, sleep);
		add_stack(out, "stack", sleep->place);
		if (sleep->waker.kind != ACTIVITY_UNKNOWN)
			add_activity(out, "waker", sleep->waker, sleep->waker_priority);
		json_optional_string(out, "work", sleep->work);
		add_stack(out, "waker_stack", sleep->waker_place);
		json_close_object(out);
	}
	vector_for_each(child, &cause->children)
		add_waits(out, *child, delay);
}

static void add_step(struct buffer *out, const struct step *step, const struct delay *delay)
{
	const struct cause *cause = step->cause;

	json_open_object(out, NULL);
	json_unsigned(out, "time", step->time);
	json_unsigned(out, "duration", step->duration);
	add_task(out, cause, delay);
	json_string(out, "state", step_state_name(cause->state));
	if (cause->cpu >= 0)
		json_unsigned(out, "cpu", (uint64_t)cause->cpu);
	if (cause->state == STEP_RUNNABLE || cause->state == STEP_TIMER_LATE)
		add_activity(out, "instead", cause->instead, cause->instead_priority);
	if (cause->idle_state)
		json_unsigned(out, "idle_state", cause->idle_state - 1);
	if (cause->sleep)
		add_device(out, cause->sleep);
	else
		add_stack(out, "stack", cause->place);
	json_optional_string(out, "finding", finding_name(cause->finding));
	add_wait_index(out, "wait", cause);
	json_close_object(out);
}

void why_add_jsonl(struct buffer *out, const struct delay *delay)
{
	const struct cause *root = delay->path.root;

	json_open_line(out, "delay");
	json_string(out, "target", delay->target->name);
	add_task(out, root, delay);
	json_unsigned(out, "time", delay->time);
	json_unsigned(out, "duration", delay->duration);
	if (delay->unfinished)
		json_bool(out, "unfinished", true);
	if (delay->span) {
		json_string(out, "kind", span_kind_names[delay->span_kind]);
		json_string(out, "name", delay->span);
	}
	json_open_array(out, "findings");
	vector_for_each(finding, &delay->path.findings)
		json_string(out, NULL, finding_name(*finding));
	json_close_array(out);
	if (root->children.count)
		add_stack(out, "stack", root->children.items[0]->place);
	json_open_array(out, "path");
	vector_for_each(step, &delay->path.steps)
		add_step(out, step, delay);
	json_close_array(out);
	json_open_array(out, "waits");
	add_waits(out, root, delay);
	json_close_array(out);
	json_close_line(out);
}

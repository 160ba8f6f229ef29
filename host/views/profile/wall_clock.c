#include "host/views/profile/wall_clock.h"

#include <linux/perf_event.h>

struct thread_time {
	const struct sched_task *traced; /* NULL until it has given a sample or a stack */
	bool parked;			 /* `frames` is where it left its CPU */
	enum stack_end end;
	VECTOR(const struct stack_frame *) frames;
	uint64_t sampled_at;
	uint64_t unsampled, unsampled_until; /* running time since then, in spans that have ended */
	int unsampled_cpu;
};

struct wall_clock {
	struct analysis *analysis;
	wall_time_sink *sink;
	void *context;
	struct schedule *schedule;
	VECTOR(struct thread_time) threads;    /* by task */
	VECTOR(const struct event *) samplers; /* by target */
	bool saw_switch;		       /* in the record being added */
	struct buffer state;
};

static void park_stack(void *context, const struct record *record, const struct sched_event *event,
		       const struct sched_task *task)
{
	struct wall_clock *clock = context;

	clock->saw_switch = event->kind == SCHED_EVENT_SWITCH;
	if (!clock->saw_switch || !task)
		return;
	struct thread_time *thread = vector_slot(&clock->threads, task->index);

	thread->parked = record->stack && event->state != TASK_DEAD;
	thread->frames.count = 0;
	if (!thread->parked)
		return;
	struct stack stack = analysis_stack(clock->analysis, record);

	thread->traced = task;
	thread->end = stack.end;
	for (size_t i = 0; i < stack.count; i++)
		vector_push(&thread->frames, stack.frames[i]);
}

static const char *describe_state(struct buffer *text, const struct task_span *span)
{
	text->size = 0;
	if (span->state == TASK_WAITING)
		return "[waiting for a CPU]";
	buffer_add_text(text, span->state == TASK_BLOCKED ? "[blocked" : "[sleeping");
	/* Without the thread's number, so that a pool of threads is one waker. */
	if (span->waker.kind != ACTIVITY_UNKNOWN)
		buffer_printf(text, ", woken by %s",
			      span->waker.kind == ACTIVITY_TASK ? span->waker.task->comm
								: span->waker.name);
	buffer_add_char(text, ']');
	return buffer_text(text);
}

static struct weighted_stack stackless(const struct sched_task *task, int cpu, uint64_t from,
				       uint64_t to)
{
	return (struct weighted_stack){.cpu = cpu,
				       .pid = task->pid,
				       .tid = task->tid,
				       .comm = task->comm,
				       .time = from,
				       .weight = to - from,
				       .is_span = true};
}

static void add_span(void *context, const struct task_span *span)
{
	struct wall_clock *clock = context;
	struct thread_time *thread = vector_slot(&clock->threads, span->task->index);

	if (!span->selected || span->to == span->from)
		return;
	if (span->state == TASK_RUNNING) {
		thread->unsampled += span->to - MIN(MAX(span->from, thread->sampled_at), span->to);
		thread->unsampled_until = span->to;
		thread->unsampled_cpu = span->cpu;
	} else if (thread->traced) {
		struct weighted_stack weighted =
			stackless(span->task, span->cpu, span->from, span->to);

		weighted.stack =
			(struct stack){thread->frames.items, thread->frames.count, thread->end};
		weighted.has_callers = thread->parked;
		weighted.state = describe_state(&clock->state, span);
		clock->sink(clock->context, span->task->target, span->state, &weighted);
	}
}

struct wall_clock *wall_clock_new(struct analysis *analysis, wall_time_sink *sink, void *context)
{
	struct wall_clock *clock = NEW(struct wall_clock);

	*clock = (struct wall_clock){analysis, sink, context,
				     .schedule =
					     schedule_new(analysis->timeline, analysis->selection)};
	analysis_read_everything(analysis);
	schedule_listen(clock->schedule,
			(struct schedule_listener){add_span, NULL, park_stack, clock});
	return clock;
}

/* The target's first event that ticks with time. A second would count the same time again. */
static bool samples_time(struct wall_clock *clock, const struct record *record)
{
	const struct event **sampler = vector_slot(&clock->samplers, record->target->index);
	const tw_PerfAttr *attr = record->event->attr;

	if (!*sampler && attr &&
	    (event_is_clock(record->event) ||
	     (attr->type == PERF_TYPE_HARDWARE && attr->config == PERF_COUNT_HW_CPU_CYCLES)))
		*sampler = record->event;
	return *sampler == record->event;
}

/* The time that the sample's thread has run since its last. */
static uint64_t take_running_time(struct wall_clock *clock, const struct record *record)
{
	uint64_t since;
	const struct sched_task *task = schedule_running(clock->schedule, record, &since);

	if (!task)
		return 0;
	struct thread_time *thread = vector_slot(&clock->threads, task->index);
	uint64_t time = thread->unsampled + record->time -
			MIN(MAX(since, thread->sampled_at), record->time);

	thread->traced = task;
	thread->sampled_at = record->time;
	thread->unsampled = 0;
	return time;
}

bool wall_clock_add(struct wall_clock *clock, const struct record *record)
{
	struct analysis *analysis = clock->analysis;

	clock->saw_switch = false;
	schedule_add(clock->schedule, record);
	if (record->type != RECORD_SAMPLE || !samples_time(clock, record))
		return clock->saw_switch;
	if (record->tid == 0 || !timeline_selects(analysis->timeline, analysis->selection, record))
		return true;
	uint64_t time = take_running_time(clock, record);

	if (time) {
		struct weighted_stack weighted = weighted_from_record(analysis, record);

		weighted.weight = time;
		clock->sink(clock->context, record->target, TASK_RUNNING, &weighted);
	}
	return true;
}

void wall_clock_finish(struct wall_clock *clock)
{
	schedule_finish(clock->schedule);
	vector_for_each(thread, &clock->threads) {
		if (!thread->traced || !thread->unsampled)
			continue;
		struct weighted_stack weighted = stackless(
			thread->traced, thread->unsampled_cpu,
			thread->unsampled_until - thread->unsampled, thread->unsampled_until);

		weighted.state = "[running, not sampled]";
		clock->sink(clock->context, thread->traced->target, TASK_RUNNING, &weighted);
	}
}

void wall_clock_free(struct wall_clock *clock)
{
	if (!clock)
		return;
	vector_for_each(thread, &clock->threads)
		vector_free(&thread->frames);
	vector_free(&clock->threads);
	vector_free(&clock->samplers);
	buffer_free(&clock->state);
	schedule_free(clock->schedule);
	free(clock);
}

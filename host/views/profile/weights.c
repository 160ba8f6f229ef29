#include "host/views/profile/weights.h"

#include <linux/perf_event.h>

/* Where a task left its CPU. */
struct parked_stack {
	bool valid;
	enum stack_end end;
	VECTOR(const struct stack_frame *) frames;
};

struct weigher {
	struct analysis *analysis;
	weight_sink *sink;
	void *context;
	VECTOR(struct measure *) measures;
	VECTOR(struct measure *) by_event;
	VECTOR(struct measure *) wall_clocks; /* by target */
	struct schedule *schedule;	      /* only for time off the CPU */
	VECTOR(struct parked_stack) parked;   /* by task */
	struct buffer state;
};

bool event_is_clock(const struct event *event)
{
	return event->attr && event->attr->type == PERF_TYPE_SOFTWARE &&
	       (event->attr->config == PERF_COUNT_SW_CPU_CLOCK ||
		event->attr->config == PERF_COUNT_SW_TASK_CLOCK);
}

static struct measure *add_measure(struct weigher *weigher, const char *name,
				   const struct target *target, bool is_time)
{
	struct measure *measure = NEW(struct measure);

	*measure = (struct measure){(uint32_t)weigher->measures.count, name, target,
				    .is_time = is_time};
	vector_push(&weigher->measures, measure);
	return measure;
}

static struct measure *measure_of(struct weigher *weigher, const struct target *target,
				  const struct event *event)
{
	struct measure **slot = vector_slot(&weigher->by_event, event->index);

	if (!*slot)
		*slot = add_measure(weigher, event->name, target, event_is_clock(event));
	return *slot;
}

static struct measure *wall_clock_of(struct weigher *weigher, const struct target *target)
{
	struct measure **slot = vector_slot(&weigher->wall_clocks, target->index);

	if (!*slot) {
		*slot = add_measure(weigher, "off-cpu", target, true);
		(*slot)->is_wall_clock = true;
	}
	return *slot;
}

static void give(const struct weigher *weigher, const struct weighted_stack *weighted)
{
	struct measure *measure = weighted->measure;

	measure->total += weighted->weight;
	measure->samples++;
	measure->stacks += weighted->has_callers;
	measure->incomplete += weighted_is_incomplete(weighted);
	weigher->sink(weigher->context, weighted);
}

static void park_stack(void *context, const struct record *record, const struct sched_event *event,
		       const struct sched_task *task)
{
	struct weigher *weigher = context;

	if (event->kind != SCHED_EVENT_SWITCH || !task)
		return;
	struct parked_stack *parked = vector_slot(&weigher->parked, task->index);

	parked->valid = record->stack && event->state != TASK_DEAD;
	if (!parked->valid)
		return;
	struct stack stack = analysis_stack(weigher->analysis, record);

	parked->end = stack.end;
	parked->frames.count = 0;
	for (size_t i = 0; i < stack.count; i++)
		vector_push(&parked->frames, stack.frames[i]);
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
			      span->waker.task ? span->waker.task->comm : span->waker.name);
	buffer_add_char(text, ']');
	return buffer_text(text);
}

static void weigh_span(void *context, const struct task_span *span)
{
	struct weigher *weigher = context;
	const struct sched_task *task = span->task;
	const struct parked_stack *parked = vector_slot(&weigher->parked, task->index);

	if (span->state == TASK_RUNNING || !span->selected || !parked->valid ||
	    span->to == span->from)
		return;
	struct weighted_stack weighted = {
		.measure = wall_clock_of(weigher, task->target),
		.cpu = span->cpu,
		.pid = task->pid,
		.tid = task->tid,
		.comm = task->comm,
		.time = span->from,
		.weight = span->to - span->from,
		.is_span = true,
		.stack = {parked->frames.items, parked->frames.count, parked->end},
		.has_callers = true,
		.state = describe_state(&weigher->state, span),
	};

	weighted.measure->time_by_state[span->state] += weighted.weight;
	give(weigher, &weighted);
}

struct weigher *weigher_new(struct analysis *analysis, bool off_cpu, weight_sink *sink,
			    void *context)
{
	struct weigher *weigher = NEW(struct weigher);

	*weigher = (struct weigher){.analysis = analysis, .sink = sink, .context = context};
	if (off_cpu ||
	    (timeline_off_cpu(analysis->timeline) && !analysis->selection->event_count)) {
		analysis_read_everything(analysis);
		weigher->schedule = schedule_new(analysis->timeline, analysis->selection);
		schedule_listen(weigher->schedule,
				(struct schedule_listener){weigh_span, NULL, park_stack, weigher});
	}
	return weigher;
}

/* Events without stacks would bury the samples, so they count only when asked for. */
static bool has_weight(const struct weigher *weigher, const struct record *record)
{
	if (record->type != RECORD_EVENT)
		return record->type == RECORD_SAMPLE;
	if (weigher->schedule && strcmp(record->event->name, "sched:sched_switch") == 0)
		return false;
	return record->stack || weigher->analysis->selection->event_count;
}

static void weigh_record(struct weigher *weigher, const struct record *record)
{
	struct weighted_stack weighted = {
		.cpu = record->cpu,
		.pid = record->pid,
		.tid = record->tid,
		.comm = record->comm,
		.time = record->time,
		.weight = record->type == RECORD_SAMPLE ? MAX(record->period, 1) : 1,
		.stack = analysis_stack(weigher->analysis, record),
	};

	weighted.has_callers =
		record->stack || (record->type == RECORD_EVENT && weighted.stack.count);
	if (weigher->schedule && event_is_clock(record->event)) {
		if (record->tid == 0)
			return;
		weighted.measure = wall_clock_of(weigher, record->target);
		weighted.measure->name = "wall-clock";
		weighted.measure->time_by_state[TASK_RUNNING] += weighted.weight;
	} else {
		weighted.measure = measure_of(weigher, record->target, record->event);
	}
	give(weigher, &weighted);
	for (size_t i = 0; i < record->counter_count; i++) {
		const struct counter_value *member = &record->counters[i];

		if (member->event != record->event && member->delta) {
			weighted.measure = measure_of(weigher, record->target, member->event);
			weighted.weight = member->delta;
			give(weigher, &weighted);
		}
	}
}

void weigher_add(struct weigher *weigher, const struct record *record)
{
	struct analysis *analysis = weigher->analysis;

	if (weigher->schedule)
		schedule_add(weigher->schedule, record);
	if (has_weight(weigher, record) &&
	    timeline_selects(analysis->timeline, analysis->selection, record))
		weigh_record(weigher, record);
}

void weigher_finish(struct weigher *weigher)
{
	if (weigher->schedule)
		schedule_finish(weigher->schedule);
}

void weigher_run(struct weigher *weigher)
{
	for (const struct record *record; (record = analysis_next(weigher->analysis));)
		weigher_add(weigher, record);
	weigher_finish(weigher);
}

struct measure *const *weigher_measures(const struct weigher *weigher, size_t *count)
{
	*count = weigher->measures.count;
	return weigher->measures.items;
}

bool weigher_fail_empty(const struct weigher *weigher, struct error *error)
{
	const struct analysis *analysis = weigher->analysis;
	const struct selection *selection = analysis->selection;

	if (analysis->failed) {
		*error = analysis->error;
		return false;
	}
	if (selection->targets || selection->pids || selection->comms || selection->cpus ||
	    selection->event_count || selection->time)
		return fail(
			error,
			"no sample in %s matches the selectors; `tracewire info` lists what it holds",
			analysis->input_name);
	if (weigher->schedule)
		return fail(
			error,
			"%s has no samples and no stacks of sched_switch; record with --off-cpu",
			analysis->input_name);
	return fail(
		error,
		"%s has no samples and no stacks; record with -e cpu-clock -g, or name events to count with -e",
		analysis->input_name);
}

void weigher_free(struct weigher *weigher)
{
	vector_for_each(measure, &weigher->measures)
		free(*measure);
	vector_for_each(parked, &weigher->parked)
		vector_free(&parked->frames);
	vector_free(&weigher->measures);
	vector_free(&weigher->by_event);
	vector_free(&weigher->wall_clocks);
	vector_free(&weigher->parked);
	buffer_free(&weigher->state);
	schedule_free(weigher->schedule);
	free(weigher);
}

#include "host/analyses/stalls/delays.h"

#include "host/analyses/spans/spans.h"
#include "host/analyses/stalls/waits.h"

/* Interrupts that have kept a running task from its work. */
struct interruption {
	const struct sched_task *task;
	uint64_t from, to;
	uint64_t resumed; /* when the task had got the CPU */
};

typedef VECTOR(struct interruption) interruptions;

struct delay_search {
	struct analysis *analysis;
	struct span_options spans;
	size_t count;
	uint64_t floor;	   /* a delay must be longer to be kept */
	uint64_t from, to; /* the selected time */
	bool is_named, has_ranges;
	VECTOR(interruptions) by_target; /* each by CPU */
};

static void drop(struct delays *delays, size_t at)
{
	struct delay *items = delays->worst.items;

	path_free(&items[at].path);
	memmove(&items[at], &items[at + 1], (--delays->worst.count - at) * sizeof(*items));
}

/* A delay may prove to be part of a longer one: a late start, or an interrupt beside a wait. */
static void absorb_neighbours(struct delays *delays, struct delay *delay)
{
	for (size_t i = 0; i < delays->worst.count; i++) {
		const struct delay *kept = &delays->worst.items[i];
		uint64_t end = delay->time + delay->duration,
			 kept_end = kept->time + kept->duration;

		if (kept->tid != delay->tid || kept->target != delay->target || kept->time > end ||
		    kept_end < delay->time)
			continue;
		delay->time = MIN(delay->time, kept->time);
		delay->duration = MAX(end, kept_end) - delay->time;
		delay->unfinished |= kept->unfinished;
		drop(delays, i--);
	}
}

static void keep(struct delays *delays, struct delay delay)
{
	struct delay_search *search = delays->search;

	if (!delay.span)
		absorb_neighbours(delays, &delay);
	if (!delay.duration ||
	    (delays->worst.count == search->count && delay.duration <= search->floor))
		return;
	if (delays->worst.count == search->count)
		drop(delays, search->count - 1);
	size_t at = delays->worst.count;

	vector_push(&delays->worst, delay);
	for (; at && delays->worst.items[at - 1].duration < delay.duration; at--)
		delays->worst.items[at] = delays->worst.items[at - 1];
	delays->worst.items[at] = delay;
	if (delays->worst.count == search->count)
		search->floor = vector_last(&delays->worst).duration;
}

static bool selects(const struct delays *delays, const struct sched_task *task, int cpu)
{
	const struct delay_search *search = delays->search;
	const struct story *story = history_story(delays->history, task);
	struct record probe = {.type = RECORD_EVENT,
			       .target = (struct target *)task->target,
			       .time = search->from,
			       .cpu = cpu,
			       .pid = task->pid,
			       .tid = task->tid,
			       .comm = task->exited ? task->comm
						    : target_comm(task->target, task->tid)};

	/* Only the tasks that were traced have stacks. */
	if (!search->is_named && history_target(delays->history, task->target)->has_stacks &&
	    !(story && story->has_stacks))
		return false;
	return timeline_selects(search->analysis->timeline, search->analysis->selection, &probe);
}

static void offer(struct delays *delays, const struct sched_task *task, uint64_t from, uint64_t to,
		  bool finished)
{
	if (from <= delays->search->to && to >= delays->search->from)
		keep(delays, (struct delay){task->target, task->tid, from, to - from,
					    .unfinished = !finished});
}

static void add_wait(void *context, const struct story *story, bool finished)
{
	struct delays *delays = context;
	const struct stretch *stretches = story->stretches.items,
			     *last = &vector_last(&story->stretches);
	size_t first = story->stretches.count - 1;

	while (first && stretches[first].state != STEP_SLEEP &&
	       stretches[first - 1].state != STEP_RUNNING &&
	       stretches[first - 1].to == stretches[first].from)
		first--;
	/* A cycle's delay may begin up to four stretches sooner. */
	if (last->to - stretches[first - MIN(first, 4)].from <= delays->search->floor ||
	    last->state == STEP_RUNNING)
		return;
	uint64_t from = delay_start(delays->history, story, first, delays->search->is_named);

	if (last->to - from > delays->search->floor && selects(delays, story->task, last->cpu))
		offer(delays, story->task, from, last->to, finished);
}

static void end_interruption(struct delays *delays, struct interruption *open, int cpu)
{
	uint64_t length = open->to - open->from;
	bool prolongs_wait = open->from - open->resumed <= length / INTERRUPT_GAP_SHARE;

	if (open->task && (prolongs_wait || length > delays->search->floor) &&
	    selects(delays, open->task, cpu))
		offer(delays, open->task, prolongs_wait ? open->resumed : open->from, open->to,
		      true);
	open->task = NULL;
}

static void add_cpu_turn(void *context, const struct cpu_span *span, const struct sched_task *task)
{
	struct delays *delays = context;

	if (!task ||
	    (span->activity.kind != ACTIVITY_IRQ && span->activity.kind != ACTIVITY_SOFTIRQ))
		return;
	interruptions *cpus = vector_slot(&delays->search->by_target, span->target->index);
	struct interruption *open = vector_slot(cpus, (size_t)span->cpu);

	if (open->task != task ||
	    span->from - open->to >
		    (open->to - open->from + span->to - span->from) / INTERRUPT_GAP_SHARE) {
		const struct story *story = history_story(delays->history, task);

		end_interruption(delays, open, span->cpu);
		*open = (struct interruption){
			task, span->from, span->to,
			story && story->stretches.count ? vector_last(&story->stretches).to : 0};
	}
	open->to = span->to;
}

static void end_interruptions(struct delays *delays)
{
	vector_for_each(cpus, &delays->search->by_target) {
		vector_for_each(open, cpus)
			end_interruption(delays, open, (int)(open - cpus->items));
	}
}

static void add_span(void *context, const struct span *span)
{
	if (span->selected && span->outcome == SPAN_PAIRED && span->tid > 0 &&
	    span->owner != SPAN_OF_CPU && span->kind != SPAN_BLOCK)
		keep(context, (struct delay){span->target, span->tid, span->time, span->duration,
					     .span = span->name, .span_kind = span->kind});
}

/* The selected time, as far as the task lived and was recorded. */
static void add_range(struct delays *delays, const struct story *story)
{
	const struct stretch *first = story->stretches.items,
			     *last = &vector_last(&story->stretches);
	uint64_t from, to;

	schedule_extent(delays->history->schedule, story->task->target, &from, &to);
	if (first->state == STEP_SLEEP && first->sleep->is_birth)
		from = first->to;
	from = MAX(from, delays->search->from);
	to = MIN(story->task->exited ? last->to : to, delays->search->to);
	if (from < to && selects(delays, story->task, last->cpu))
		offer(delays, story->task, from, to, true);
}

static void add_ranges(struct delays *delays)
{
	delays->search->has_ranges = true;
	vector_for_each(story, &delays->history->stories) {
		if (*story && (*story)->stretches.count)
			add_range(delays, *story);
	}
}

static void explain_until(void *context, uint64_t time)
{
	struct delays *delays = context;

	end_interruptions(delays);
	if (delays->is_range && !delays->search->has_ranges &&
	    (time == UINT64_MAX ||
	     (delays->search->from < time && delays->search->to <= delays->history->now)))
		add_ranges(delays);
	for (size_t i = 0; i < delays->worst.count; i++) {
		struct delay *delay = &delays->worst.items[i];
		const struct story *story =
			history_thread(delays->history, delay->target, delay->tid, delay->time);

		if (delay->path.root || delay->time >= time)
			continue;
		if (story)
			path_find(&delay->path, delays->history, story->task, delay->time,
				  delay->time + delay->duration);
		else
			drop(delays, i--);
	}
}

static void finish_delays(void *delays)
{
	explain_until(delays, UINT64_MAX);
}

static void free_delays(void *context)
{
	struct delays *delays = context;

	vector_for_each(delay, &delays->worst)
		path_free(&delay->path);
	vector_free(&delays->worst);
	vector_for_each(cpus, &delays->search->by_target)
		vector_free(cpus);
	vector_free(&delays->search->by_target);
	free(delays->search);
	free(delays);
}

struct delays *delays_attach(struct analysis *analysis, const struct delay_options *options)
{
	const struct selection *selection = analysis->selection;
	struct delays *delays = NEW(struct delays);
	struct delay_search *search = delays->search = NEW(struct delay_search);
	struct history_listener listener = {.forgetting = explain_until, .context = delays};

	*search = (struct delay_search){.analysis = analysis,
					.spans.name = options->span,
					.count = options->count,
					.is_named = selection->pids || selection->comms};
	timeline_time_range(analysis->timeline, selection, &search->from, &search->to);
	delays->is_range = delays_explain_range(selection, options);
	if (!options->span && !delays->is_range) {
		listener.waited = add_wait;
		listener.cpu_turn = add_cpu_turn;
	}
	delays->history = history_attach(analysis, listener, !listener.waited);
	if (options->span)
		spans_listen(spans_attach(analysis, &search->spans),
			     (struct span_listener){.ended = add_span, .context = delays});
	analysis_attach(
		analysis,
		(struct consumer){.context = delays, .finish = finish_delays, .free = free_delays});
	return delays;
}

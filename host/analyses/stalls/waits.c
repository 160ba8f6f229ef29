#include "host/analyses/stalls/waits.h"

enum {
	/* These bound the work for each long sleep. */
	STRETCHES_JUDGED = 32,
	WAKERS_JUDGED = 8,
	TURNS_JUDGED = 256,
	/* A cycle goes on after its timer if it runs for at most this part of its next wait. */
	CYCLE_SHARE = 10
};

static bool is_timed(const struct target_history *target, const struct sleep *sleep)
{
	const char *name = sleep->waker.name;

	if (sleep->by_timer || (sleep->place && sleep->place->class == WAIT_TIME))
		return true;
	if (sleep->waker.kind == ACTIVITY_SOFTIRQ)
		return strstr(name, "TIMER") ||
		       (!target->has_timers && !starts_with(name, "softirq "));
	/* Without timer events, any interrupt may be the timer's, unless its name says otherwise.
	 */
	return sleep->waker.kind == ACTIVITY_IRQ && !target->has_timers &&
	       (!starts_with(name, "irq ") || strcasestr(name, "timer") ||
		strcmp(name, "irq EXT") == 0);
}

static bool waits_for_work(const struct story *story, const struct sleep *sleep)
{
	const char *comm = story->task->comm;

	if (sleep->place)
		return sleep->out_of_work || sleep->place->class == WAIT_WORK;
	return sleep->out_of_work || strchr(comm, '/') || starts_with(comm, "rcu") ||
	       strcmp(comm, "kthreadd") == 0;
}

/* Whether the task, or whoever it waited for, spent most of this time asleep by choice. */
static bool was_idle(const struct history *history, const struct sched_task *task, uint64_t from,
		     uint64_t to, unsigned wakers_left)
{
	const struct story *story = history_story(history, task);
	size_t end = story ? MIN(story_find(story, to) + 1, story->stretches.count) : 0;
	uint64_t asleep = 0, judged_from = from;

	for (size_t i = end; i-- > 0 && story->stretches.items[i].to > from;) {
		const struct stretch *stretch = &story->stretches.items[i];
		uint64_t length = MIN(stretch->to, to) - MIN(MAX(stretch->from, from), to);
		const struct sleep *sleep = stretch->state == STEP_SLEEP ? stretch->sleep : NULL;

		if (end - i > STRETCHES_JUDGED) {
			judged_from = stretch->to;
			break;
		}
		if (!sleep || sleep->blocked || sleep->by_io)
			continue;
		if (length > (to - from) / 2 && sleep->waker.kind == ACTIVITY_TASK && wakers_left)
			return was_idle(history, sleep->waker.task, MAX(stretch->from, from),
					MIN(stretch->to, to), wakers_left - 1);
		asleep += length;
	}
	return asleep > (to - judged_from) / 2;
}

static bool is_delay(const struct history *history, const struct story *story,
		     const struct stretch *stretch, bool is_named)
{
	const struct target_history *target = history_target(history, story->task->target);
	const struct sleep *sleep = stretch->sleep;

	if (sleep->unseen)
		return false;
	if (sleep->by_io || sleep->blocked)
		return true;
	if (is_timed(target, sleep) || waits_for_work(story, sleep))
		return false;
	if (sleep->place && sleep->place->class == WAIT_LOCK)
		return true;
	if (sleep->waker.kind == ACTIVITY_UNKNOWN)
		return is_named && sleep->place && !sleep->unfinished;
	return is_named ||
	       (sleep->waker.kind == ACTIVITY_TASK &&
		!was_idle(history, sleep->waker.task, stretch->from, stretch->to, WAKERS_JUDGED));
}

/* A loop that sleeps until a set time is late from then on, also if it blocks once more at once. */
static uint64_t cycle_start(const struct story *story, size_t first)
{
	const struct stretch *stretches = story->stretches.items;
	uint64_t start = stretches[first].from, length = vector_last(&story->stretches).to - start;

	if (!first || stretches[first - 1].state != STEP_RUNNING ||
	    start - stretches[first - 1].from > length / CYCLE_SHARE)
		return start;
	for (size_t i = first; i-- > 0 && stretches[i].to == stretches[i + 1].from;) {
		if (stretches[i].state == STEP_TIMER_LATE && stretches[i].sleep->absolute)
			return stretches[i].from;
		if (i < first - 1 && stretches[i].state != STEP_RUNNABLE)
			break;
	}
	return start;
}

/* A task that is preempted as it returns from interrupts has been held up since they began. */
static uint64_t preemption_start(const struct history *history, const struct story *story,
				 size_t first)
{
	const struct stretch *wait = &story->stretches.items[first], *run = wait - (first > 0);
	const struct cpu_history *cpu = history_cpu(history, story->task->target, run->cpu);
	uint64_t start = wait->from, ran = 0, waited = vector_last(&story->stretches).to - start;

	if (!cpu || run->state != STEP_RUNNING || run->to != start)
		return start;
	size_t end = MIN(cpu_history_find(cpu, start - 1) + 1, cpu->turns.count);

	for (size_t i = end;
	     i-- > end - MIN(end, TURNS_JUDGED) && cpu->turns.items[i].from >= run->from;) {
		const struct turn *turn = &cpu->turns.items[i];

		if (!turn_is_interrupt(turn))
			ran += turn_end(cpu, i) - turn->from;
		else if (ran <= (wait->from - turn->from) / INTERRUPT_GAP_SHARE)
			start = turn->from;
		if (ran > waited / INTERRUPT_GAP_SHARE)
			break;
	}
	return start;
}

uint64_t delay_start(const struct history *history, const struct story *story, size_t first,
		     bool is_named)
{
	const struct stretch *stretch = &story->stretches.items[first];

	if (stretch->state == STEP_TIMER_LATE)
		return stretch->from;
	if (stretch->state == STEP_SLEEP && !is_delay(history, story, stretch, is_named))
		return stretch->to;
	uint64_t start = cycle_start(story, first);

	return stretch->preempted ? MIN(start, preemption_start(history, story, first)) : start;
}

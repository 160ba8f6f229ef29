#include "host/analyses/schedule/wake_causes.h"

enum {
	NET_RX_SOFTIRQ = 3
};

struct timer {
	uint64_t expires; /* on its own clock, at the end of its slack */
	uint64_t started;
	bool running, absolute;
	const struct sched_task *starter; /* NULL in an interrupt */
};

static enum wake_level level_of(const struct sched_event *event)
{
	return event->in_irq ? LEVEL_IRQ : event->in_softirq ? LEVEL_SOFTIRQ : LEVEL_TASK;
}

static void start_timer(struct map *timers, const struct record *record,
			const struct sched_event *event, const struct sched_task *task)
{
	struct timer *timer = map_get(timers, event->object);

	if (!timer) {
		timer = NEW(struct timer);
		map_put(timers, event->object, timer);
	}
	*timer = (struct timer){event->timer_time, record->time, true, event->absolute,
				level_of(event) == LEVEL_TASK ? task : NULL};
}

/* Only a difference on the timer's own clock is used, so it may be any clock. */
static void expire_timer(struct wake_context *context, struct map *timers,
			 const struct record *record, const struct sched_event *event)
{
	struct wake_cause *cause = &context->levels[level_of(event)];
	struct timer *timer = map_get(timers, event->object);

	/* The kernel reads the clock once for all the timers that are due. */
	if (event->timer_time != context->timer_now)
		context->timer_now_at = record->time;
	context->timer_now = event->timer_time;
	*cause = (struct wake_cause){.by_timer = true};
	/* A dead task's stack may now hold the timer of a task that is not traced. */
	if (!timer || !timer->running || (timer->starter && timer->starter->exited))
		return;
	uint64_t late = event->timer_time - MIN(timer->expires, event->timer_time);

	timer->running = false;
	cause->absolute = timer->absolute;
	cause->due = MAX(context->timer_now_at - MIN(late, context->timer_now_at), timer->started);
}

void wake_context_follow(struct wake_context *context, struct map *timers,
			 const struct record *record, const struct sched_event *event,
			 const struct sched_task *task)
{
	struct wake_cause *levels = context->levels, *cause = &levels[level_of(event)];

	switch (event->kind) {
	case SCHED_EVENT_SWITCH:
		memset(levels, 0, sizeof(context->levels));
		context->next_sender = NULL;
		break;
	case SCHED_EVENT_IRQ_ENTRY:
	case SCHED_EVENT_IRQ_EXIT:
		levels[LEVEL_IRQ] = (struct wake_cause){0};
		break;
	case SCHED_EVENT_SOFTIRQ_ENTRY:
		levels[LEVEL_SOFTIRQ] = (struct wake_cause){
			.sender = event->object == NET_RX_SOFTIRQ ? TAKE(context->next_sender)
								  : NULL};
		break;
	case SCHED_EVENT_SOFTIRQ_EXIT:
		levels[LEVEL_SOFTIRQ] = (struct wake_cause){0};
		break;
	case SCHED_EVENT_SOFTIRQ_RAISE:
		if (event->object == NET_RX_SOFTIRQ)
			context->next_sender = level_of(event) == LEVEL_TASK ? task : cause->sender;
		break;
	case SCHED_EVENT_TIMER_START:
		start_timer(timers, record, event, task);
		break;
	case SCHED_EVENT_TIMER_ENTRY:
		expire_timer(context, timers, record, event);
		break;
	case SCHED_EVENT_TIMER_EXIT:
	case SCHED_EVENT_WORK_ENTRY:
		*cause = (struct wake_cause){0};
		break;
	case SCHED_EVENT_IO_DONE:
		*cause = (struct wake_cause){.by_io = true, .device = (uint32_t)event->object};
		break;
	default:
		break;
	}
}

struct wake_cause wake_context_cause(const struct wake_context *context,
				     const struct sched_event *event)
{
	return context->levels[level_of(event)];
}

void wake_timers_forget(struct map *timers)
{
	map_free(timers, free);
}

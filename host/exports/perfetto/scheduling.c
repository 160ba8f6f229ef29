#include "host/exports/perfetto/scheduling.h"

#include "host/exports/perfetto/bundles.h"

enum {
	DEFAULT_PRIORITY = 120,
	STATE_RUNNABLE = 0,
	STATE_SLEEPING = 1,
	STATE_INVALID = 0xffff /* Perfetto leaves the thread's state empty */
};

/* Empty for a thread without a name, which then keeps any that Perfetto has for it. */
static struct bytes comm_of(const struct sched_task *task)
{
	const char *comm = task ? task->comm : "swapper";

	return (struct bytes){(const uint8_t *)comm, strcmp(comm, "<...>") == 0 ? 0 : strlen(comm)};
}

static void add_switch(struct bundle *bundle, uint64_t time, const struct sched_task *from,
		       uint64_t state, const struct sched_task *to)
{
	int from_tid = from ? from->tid : 0;
	struct bundled_event open =
		bundle_begin_event(bundle, time, from_tid, perfetto_FtraceEvent_sched_switch_tag);

	if (comm_of(from).size)
		put_text(open.out, perfetto_SchedSwitch_prev_comm_tag, comm_of(from));
	put_number(open.out, perfetto_SchedSwitch_prev_pid_tag, (uint64_t)from_tid);
	put_number(open.out, perfetto_SchedSwitch_prev_prio_tag, DEFAULT_PRIORITY);
	put_number(open.out, perfetto_SchedSwitch_prev_state_tag, state);
	if (comm_of(to).size)
		put_text(open.out, perfetto_SchedSwitch_next_comm_tag, comm_of(to));
	put_number(open.out, perfetto_SchedSwitch_next_pid_tag, to ? (uint64_t)to->tid : 0);
	put_number(open.out, perfetto_SchedSwitch_next_prio_tag, DEFAULT_PRIORITY);
	bundle_end_event(open);
	bundle_note_switch(bundle, to ? to->tid : 0);
}

static void add_early_waking(struct bundle *bundle, const struct inference *inference)
{
	struct activity waker = inference->waker;

	bundle_add_plain_waking(
		bundle, &(struct waking){.time = inference->time,
					 .waker = waker.kind == ACTIVITY_TASK ? waker.task->tid : 0,
					 .tid = inference->task->tid,
					 .priority = DEFAULT_PRIORITY,
					 .target_cpu = inference->cpu,
					 .comm = comm_of(inference->task)});
}

static void take_inference(void *context, const struct inference *inference)
{
	struct writer *writer = ((struct scheduling *)context)->writer;
	struct bundle *bundle =
		bundle_of(writer, tracks_of(writer, inference->target), inference->cpu);

	switch (inference->kind) {
	case INFERRED_ON_CPU:
		return add_switch(bundle, inference->time, NULL, STATE_RUNNABLE, inference->task);
	case INFERRED_UNTRACKED:
		return add_switch(bundle, inference->time, inference->task, STATE_INVALID, NULL);
	case INFERRED_PARKED:
		return add_switch(bundle, inference->time, inference->task, STATE_SLEEPING, NULL);
	case INFERRED_RUNNABLE:
		return add_early_waking(bundle, inference);
	}
}

/* Perfetto's own track of a CPU can only show it as busy or idle. */
static void add_gap(void *context, const struct cpu_span *span)
{
	struct scheduling *scheduling = context;
	struct writer *writer = scheduling->writer;

	if ((span->activity.kind != ACTIVITY_OFFLINE && span->activity.kind != ACTIVITY_UNKNOWN) ||
	    !schedule_has_switches(scheduling->schedule, span->target))
		return;
	struct target_tracks *tracks = tracks_of(writer, span->target);
	uint64_t track = named_track(writer, tracks, "gaps", span->cpu);

	begin_slice(writer, tracks, span->from, track, span->activity.name);
	end_slice(writer, tracks, span->to, track);
}

static void note_event(void *context, const struct record *record, const struct sched_event *event,
		       const struct sched_task *task)
{
	(void)record, (void)task;
	((struct scheduling *)context)->begins_wait = event->begins_wait;
}

void scheduling_attach(struct scheduling *scheduling, struct writer *writer)
{
	scheduling->writer = writer;
	scheduling->schedule = schedule_attach(writer->analysis, WANTS_SELECTED);
	schedule_listen(scheduling->schedule, (struct schedule_listener){.cpu_span = add_gap,
									 .event = note_event,
									 .context = scheduling});
	schedule_tell_inferences(scheduling->schedule, take_inference, scheduling);
}

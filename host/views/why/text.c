/* A delay and its causes as a few sentences. */
#include "host/base/terminal.h"
#include "host/views/cells.h"
#include "host/views/sched/tasks.h"
#include "host/views/why/why.h"

enum {
	/* A cause has a line if it takes one part in this many of the delay, or leads its siblings.
	 */
	SHOWN_SHARE = 20,
	SHARE_WIDTH = 8,
	INDENT = 2
};

struct printer {
	struct buffer *out;
	const struct delay *delay;
	struct why_style style;
};

static const char *const finding_words[FINDING_COUNT] = {
	[FINDING_INVERSION] = "priority inversion",
	[FINDING_PREEMPTION] = "preemption",
	[FINDING_NOT_PREEMPTIBLE] = "a task that could not be preempted",
	[FINDING_HOST_PREEMPTION] = "preemption in the host",
	[FINDING_IRQ] = "a long interrupt",
	[FINDING_SOFTIRQ] = "a long softirq",
	[FINDING_RT_THROTTLING] = "real-time throttling",
	[FINDING_CGROUP_THROTTLING] = "cgroup throttling",
	[FINDING_IDLE_EXIT] = "a slow exit from idle",
	[FINDING_LATE_TIMER] = "a late timer",
	[FINDING_IO] = "slow I/O",
	[FINDING_LOCK] = "lock contention",
	[FINDING_LOST] = "lost events",
};

static void add_activity(struct buffer *out, struct activity activity, int priority)
{
	activity_add_text(out, activity);
	if (activity.kind != ACTIVITY_TASK || priority == PRIORITY_UNKNOWN ||
	    priority == PRIORITY_NICE_0)
		return;
	buffer_add_text(out, " (");
	priority_add_text(out, activity.task, priority);
	buffer_add_char(out, ')');
}

static void add_task(struct buffer *out, const struct sched_task *task, int priority)
{
	add_activity(out, (struct activity){ACTIVITY_TASK, .task = task}, priority);
}

static void add_frame(struct buffer *out, const struct stack_frame *frame)
{
	if (frame->function)
		text_add_printable_string(out, frame->function);
	else
		buffer_printf(out, "%#llx", (unsigned long long)frame->address);
	if (!frame->file)
		return;
	buffer_add_text(out, " (");
	text_add_printable_string(out, basename(frame->file));
	buffer_printf(out, ":%u)", frame->line);
}

static void add_place(struct buffer *out, const struct place *place)
{
	if (!place || !place->frame)
		return;
	buffer_add_text(out, " in ");
	add_frame(out, place->frame);
}

static void start_line(const struct printer *printer, unsigned depth)
{
	buffer_fill(printer->out, ' ', SHARE_WIDTH + INDENT * depth);
}

static void end_line(const struct printer *printer, const struct place *place, unsigned depth)
{
	buffer_add_char(printer->out, '\n');
	for (size_t i = 0; printer->style.stacks && place && i < place->stack.count; i++) {
		start_line(printer, depth + 3);
		add_frame(printer->out, place->stack.frames[i]);
		buffer_add_char(printer->out, '\n');
	}
}

static void add_sleep(struct buffer *out, const struct cause *cause)
{
	const struct sleep *sleep = cause->sleep;
	const struct place *place = sleep->place;
	const char *phrase = place && place->class != WAIT_TIME && place->class != WAIT_IO
				     ? place->phrase
				     : NULL;

	if (sleep->is_birth) {
		buffer_add_text(out, " was not yet started");
	} else if (cause->state == STEP_IO) {
		buffer_add_text(out, " waited for I/O");
		if (sleep->by_io)
			buffer_printf(out, " on device " DEVICE_FORMAT,
				      DEVICE_NUMBERS(sleep->device));
		if (phrase && place->class == WAIT_OTHER)
			buffer_printf(out, ", for %s", phrase);
	} else if (phrase) {
		buffer_printf(out, " waited for %s", phrase);
	} else {
		buffer_add_text(out, sleep->blocked		 ? " was blocked"
				     : cause->kind == CAUSE_WAIT ? " waited"
								 : " slept");
	}
	add_place(out, place);
	if (cause->kind == CAUSE_WAIT || cause->state == STEP_IO ||
	    sleep->waker.kind == ACTIVITY_UNKNOWN)
		return;
	buffer_add_text(out, ", woken by ");
	if (sleep->by_timer)
		buffer_add_text(out, "a timer");
	else
		activity_add_text(out, sleep->waker);
	buffer_add_char(out, ',');
}

static void add_idle(struct buffer *out, const struct cause *cause)
{
	if (cause->idle_state)
		buffer_printf(out, " waited for CPU %d to leave idle state %u", cause->cpu,
			      cause->idle_state - 1);
	else
		buffer_printf(out, " waited while CPU %d was idle", cause->cpu);
}

static void add_runnable(struct buffer *out, const struct cause *cause)
{
	if (cause->instead.kind == ACTIVITY_IDLE) {
		return add_idle(out, cause);
	} else if (cause->instead.kind == ACTIVITY_UNKNOWN) {
		return buffer_printf(out, " waited for CPU %d", cause->cpu);
	} else if (cause->preempted) {
		buffer_add_text(out, cause->instead.kind == ACTIVITY_TASK ? " was preempted by "
									  : " was interrupted by ");
	} else {
		buffer_printf(out, " waited for CPU %d behind ", cause->cpu);
	}
	add_activity(out, cause->instead, cause->instead_priority);
}

static void add_cause(struct buffer *out, const struct cause *cause)
{
	add_task(out, cause->task, cause->priority);
	if (cause->kind == CAUSE_HOST) {
		buffer_printf(out, " needed vCPU %d, which was held up on ", cause->cpu);
		text_add_printable_string(out, cause->task->target->hypervisor->name);
	} else if (cause->kind == CAUSE_THROTTLE) {
		buffer_printf(out, " was held back by %s",
			      cause->finding == FINDING_RT_THROTTLING
				      ? "the limit on real-time tasks"
				      : "its cgroup's CPU quota");
	} else if (cause->sleep) {
		add_sleep(out, cause);
	} else if (cause->state == STEP_RUNNABLE) {
		add_runnable(out, cause);
	} else if (cause->state == STEP_TIMER_LATE) {
		buffer_printf(out, " waited for an overdue timer, while CPU %d ", cause->cpu);
		buffer_add_text(out, cause->instead.kind == ACTIVITY_IDLE ? "was " : "ran ");
		add_activity(out, cause->instead, cause->instead_priority);
		buffer_add_char(out, ',');
	} else {
		buffer_add_text(out, cause->state == STEP_RUNNING ? " ran" : " is unknown");
	}
	buffer_add_text(out, " for ");
	cell_duration(out, cause->duration);
	if (cause->finding == FINDING_INVERSION || cause->finding == FINDING_NOT_PREEMPTIBLE ||
	    cause->finding == FINDING_LOST)
		buffer_printf(out, ": %s", finding_words[cause->finding]);
}

/* Where it was held up says more than where it let go, which is often in a tail call. */
static const struct place *holders_place(const struct cause *wait)
{
	const struct cause *longest = wait->children.count ? wait->children.items[0] : NULL;

	return longest && longest->preempted && longest->place ? longest->place
							       : wait->sleep->waker_place;
}

static void print_waker(const struct printer *printer, const struct cause *wait, unsigned depth)
{
	const struct sleep *sleep = wait->sleep;
	struct buffer *out = printer->out;
	bool is_lock = sleep->place && sleep->place->class == WAIT_LOCK;
	const struct place *place = is_lock ? holders_place(wait) : sleep->waker_place;

	start_line(printer, depth);
	add_task(out, sleep->waker.task, sleep->waker_priority);
	buffer_add_text(out, sleep->is_birth ? " started it" : is_lock ? " held it" : " woke it");
	if (sleep->work) {
		buffer_add_text(out, " from the work item ");
		text_add_printable_string(out, sleep->work);
	} else {
		add_place(out, place);
	}
	end_line(printer, place, depth);
}

static void print_children(const struct printer *printer, const struct cause *parent,
			   unsigned depth)
{
	struct buffer *out = printer->out;
	uint64_t whole = printer->delay->duration, rest = parent->duration;
	size_t shown = 0;

	vector_for_each(each, &parent->children) {
		const struct cause *cause = *each;

		if (shown && cause->duration < whole / SHOWN_SHARE)
			break;
		buffer_printf(out, "%*.0f%%  ", SHARE_WIDTH - 3,
			      percent_of(cause->duration, whole));
		buffer_fill(out, ' ', (size_t)INDENT * depth);
		add_cause(out, cause);
		end_line(printer, cause->place, depth);
		if (cause->kind == CAUSE_WAIT)
			print_waker(printer, cause, depth + 1);
		if (cause->kind != CAUSE_THROTTLE)
			print_children(printer, cause, depth + 1);
		rest -= cause->duration;
		shown++;
	}
	if (shown && rest && rest >= whole / SHOWN_SHARE) {
		buffer_printf(out, "%*.0f%%  %*s%zu shorter causes\n", SHARE_WIDTH - 3,
			      percent_of(rest, whole), (int)(INDENT * depth), "",
			      parent->children.count - shown);
	}
}

static void add_heading(struct buffer *out, const struct delay *delay, struct why_style style)
{
	if (style.labels_targets) {
		text_add_printable_string(out, delay->target->name);
		buffer_add_text(out, ": ");
	}
	if (delay->span) {
		text_add_printable_string(out, delay->span);
		buffer_add_text(out, " in ");
	}
	add_task(out, delay->path.root->task, delay->path.root->priority);
	buffer_add_text(out, delay->span      ? " took "
			     : style.is_range ? " spent "
					      : " was delayed by ");
	cell_duration(out, delay->duration);
	buffer_add_text(out, delay->unfinished ? " or more from " : " from ");
	cell_time(out, delay->time);
	vector_for_each(finding, &delay->path.findings)
		buffer_printf(out, "%s%s", finding == delay->path.findings.items ? ": " : ", ",
			      finding_words[*finding]);
}

void why_print_text(struct output *output, const struct delay *delay, struct why_style style)
{
	style_add(&output->buffer, output->colour, STYLE_BOLD);
	add_heading(&output->buffer, delay, style);
	style_add(&output->buffer, output->colour, STYLE_PLAIN);
	buffer_add_char(&output->buffer, '\n');
	print_children(&(struct printer){&output->buffer, delay, style}, delay->path.root, 0);
}

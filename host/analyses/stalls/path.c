#include "host/analyses/stalls/path.h"

#include "host/analyses/stalls/throttling.h"

enum {
	MAX_DEPTH = 64,
	FINDING_SHARE = 5, /* a finding takes at least one part in this many */
	LONG_INTERRUPT_SHARE = 10
};

struct walk {
	const struct history *history;
	struct path *path;
	uint64_t duration;
};

struct window {
	uint64_t from, to;
};

static void follow(const struct walk *walk, const struct sched_task *task, struct window window,
		   struct cause *parent);

const char *finding_name(enum finding finding)
{
	static const char *const names[FINDING_COUNT] = {
		[FINDING_INVERSION] = "priority-inversion",
		[FINDING_PREEMPTION] = "preemption",
		[FINDING_NOT_PREEMPTIBLE] = "not-preemptible",
		[FINDING_HOST_PREEMPTION] = "host-preemption",
		[FINDING_IRQ] = "long-irq",
		[FINDING_SOFTIRQ] = "long-softirq",
		[FINDING_RT_THROTTLING] = "rt-throttling",
		[FINDING_CGROUP_THROTTLING] = "cgroup-throttling",
		[FINDING_IDLE_EXIT] = "slow-idle-exit",
		[FINDING_LATE_TIMER] = "late-timer",
		[FINDING_IO] = "slow-io",
		[FINDING_LOCK] = "lock-contention",
		[FINDING_LOST] = "lost-events",
	};

	return names[finding];
}

const char *step_state_name(enum step_state state)
{
	static const char *const names[] = {"unknown",	  "running", "runnable",
					    "timer-late", "io",	     "sleep"};

	return names[state];
}

static struct window overlap(struct window window, uint64_t from, uint64_t to)
{
	from = MIN(MAX(from, window.from), window.to);
	return (struct window){from, MAX(from, MIN(to, window.to))};
}

static bool same_cause(const struct cause *a, const struct cause *b)
{
	return a->kind == b->kind && a->task == b->task && a->state == b->state &&
	       a->sleep == b->sleep && a->instead.kind == b->instead.kind &&
	       a->instead.name == b->instead.name && a->finding == b->finding && a->cpu == b->cpu &&
	       a->priority == b->priority && a->preempted == b->preempted;
}

static struct cause *child_like(struct cause *parent, const struct cause *like)
{
	vector_for_each(child, &parent->children) {
		if (!same_cause(*child, like))
			continue;
		/* A task that was preempted in several places has none. */
		if ((*child)->place != like->place)
			(*child)->place = NULL;
		return *child;
	}
	struct cause *child = duplicate(like, sizeof(*like));

	child->parent = parent;
	vector_push(&parent->children, child);
	return child;
}

static void add_step(const struct walk *walk, struct cause *parent, struct cause leaf,
		     struct window window)
{
	struct path *path = walk->path;

	if (window.to == window.from)
		return;
	leaf.kind = CAUSE_STATE;
	struct cause *cause = child_like(parent, &leaf);

	if (!path->steps.count || vector_last(&path->steps).cause != cause)
		vector_push(&path->steps, (struct step){window.from, 0, cause});
	vector_last(&path->steps).duration += window.to - window.from;
	for (; cause; cause = cause->parent)
		cause->duration += window.to - window.from;
}

static void add_unknown(const struct walk *walk, struct cause *parent,
			const struct sched_task *task, struct window window)
{
	bool lost = false;

	for (size_t i = 0; i < ARRAY_SIZE(task->target->losses); i++)
		lost |= task->target->losses[i].count || task->target->losses[i].uncounted;
	add_step(walk, parent,
		 (struct cause){
			 .task = task, .cpu = -1, .finding = lost ? FINDING_LOST : FINDING_NONE},
		 window);
}

/* Whether the path leads through this task already, or can go no deeper. */
static bool is_dead_end(const struct cause *parent, const struct sched_task *task)
{
	for (unsigned depth = 0; parent->kind != CAUSE_DELAY; parent = parent->parent) {
		if (parent->task == task || ++depth == MAX_DEPTH)
			return true;
	}
	return false;
}

/* In a guest, gives the host the times at which the virtual CPU was not running there. */
static void add_step_on_cpu(const struct walk *walk, struct cause *parent, struct cause leaf,
			    struct window window)
{
	const struct target *guest = leaf.task->target;
	const struct story *vcpu = NULL;

	if (window.from == window.to)
		return;
	if (leaf.finding == FINDING_RT_THROTTLING || leaf.finding == FINDING_CGROUP_THROTTLING)
		parent =
			child_like(parent, &(struct cause){CAUSE_THROTTLE, leaf.task, leaf.priority,
							   -1, .finding = leaf.finding});
	else if (guest->hypervisor && (size_t)leaf.cpu < guest->vcpu_threads.count)
		vcpu = history_thread(walk->history, guest->hypervisor,
				      guest->vcpu_threads.items[leaf.cpu], window.from);
	if (!vcpu || is_dead_end(parent, leaf.task))
		return add_step(walk, parent, leaf, window);
	for (size_t i = story_find(vcpu, window.from); i < vcpu->stretches.count; i++) {
		const struct stretch *stretch = &vcpu->stretches.items[i];
		struct window part = overlap(window, stretch->from, stretch->to);
		bool halted = stretch->state == STEP_SLEEP &&
			      (leaf.instead.kind == ACTIVITY_IDLE || stretch->sleep->unseen);
		struct cause host = {CAUSE_HOST, leaf.task, leaf.priority, .cpu = leaf.cpu};

		if (part.from == window.to)
			break;
		if (stretch->state == STEP_RUNNING || halted)
			continue;
		add_step(walk, parent, leaf, (struct window){window.from, part.from});
		follow(walk, vcpu->task, part, child_like(parent, &host));
		window.from = part.to;
	}
	add_step(walk, parent, leaf, window);
}

static enum finding judge_rival(const struct cause *parent, const struct cause *leaf)
{
	for (; parent->kind != CAUSE_DELAY; parent = parent->parent) {
		if (parent->kind == CAUSE_HOST)
			return FINDING_HOST_PREEMPTION;
		if (leaf->instead_priority != PRIORITY_UNKNOWN &&
		    leaf->priority < parent->priority && leaf->instead_priority < parent->priority)
			return FINDING_INVERSION;
	}
	return FINDING_PREEMPTION;
}

static enum finding judge(const struct cause *parent, const struct cause *leaf,
			  const struct turn *turn, bool throttled)
{
	bool yields = turn_yields_to(turn, leaf->priority);

	if (throttled && !priority_is_realtime(leaf->priority))
		return FINDING_CGROUP_THROTTLING;
	if (throttled && yields)
		return FINDING_RT_THROTTLING;
	switch (turn->kind) {
	case ACTIVITY_IRQ:
		return FINDING_IRQ;
	case ACTIVITY_SOFTIRQ:
		return FINDING_SOFTIRQ;
	case ACTIVITY_IDLE:
		if (turn->idle_state)
			return FINDING_IDLE_EXIT;
		return leaf->state == STEP_TIMER_LATE ? FINDING_LATE_TIMER : FINDING_NONE;
	case ACTIVITY_TASK:
		if (leaf->state == STEP_TIMER_LATE)
			return FINDING_LATE_TIMER;
		return yields ? FINDING_NOT_PREEMPTIBLE : judge_rival(parent, leaf);
	default:
		return FINDING_NONE;
	}
}

static void add_up_interrupts(const struct cpu_history *cpu, struct window window,
			      struct shares *interrupts)
{
	for (size_t i = cpu_history_find(cpu, window.from);
	     i < cpu->turns.count && cpu->turns.items[i].from < window.to; i++) {
		struct window part = overlap(window, cpu->turns.items[i].from, turn_end(cpu, i));

		if (turn_is_interrupt(&cpu->turns.items[i]))
			shares_add(interrupts, turn_activity(&cpu->turns.items[i]),
				   part.to - part.from);
	}
}

static uint64_t time_of(const struct shares *interrupts, const struct turn *turn)
{
	vector_for_each(share, &interrupts->list) {
		if (share->activity.name == turn->who)
			return share->time;
	}
	return 0;
}

/* `leaf` is the task's state on its own; this adds what its CPU's turn makes of it. */
static struct cause during_turn(const struct cause *parent, struct cause leaf,
				const struct turn *turn, bool throttled)
{
	if (leaf.state == STEP_RUNNING && !turn_is_interrupt(turn))
		return leaf;
	if (leaf.state == STEP_RUNNING) {
		leaf.state = STEP_RUNNABLE;
		leaf.preempted = true;
	}
	leaf.instead = turn_activity(turn);
	leaf.instead_priority = turn->kind == ACTIVITY_TASK ? turn->priority : PRIORITY_UNKNOWN;
	leaf.idle_state = turn->kind == ACTIVITY_IDLE ? turn->idle_state : 0;
	leaf.finding = judge(parent, &leaf, turn, throttled);
	return leaf;
}

static bool outranks(const struct turn *turn, int priority)
{
	return turn->kind == ACTIVITY_TASK && turn->priority > priority;
}

/*
 * Whether an interrupt is a cause of its own, by what its kind took of the whole time, or by this
 * one's length. Otherwise it counts for what it interrupted, as the tick does. It has to take more
 * where the task could not have run anyway.
 */
static bool stands_out(const struct walk *walk, uint64_t total, uint64_t whole, uint64_t length,
		       bool is_shut_out)
{
	if (is_shut_out)
		return total > whole / 2;
	return total >= whole / FINDING_SHARE || length >= walk->duration / LONG_INTERRUPT_SHARE;
}

static void follow_cpu(const struct walk *walk, const struct sched_task *task,
		       const struct stretch *stretch, struct window window, struct cause *parent)
{
	static const struct turn unknown = {.who = "unknown"};
	const struct cpu_history *cpu =
		history_cpu(walk->history, task->target, stretch->cpu) ?: &(struct cpu_history){0};
	bool runnable = stretch->state == STEP_RUNNABLE;
	const struct cause leaf = {.task = task,
				   .priority = stretch->priority,
				   .cpu = stretch->cpu,
				   .state = stretch->state,
				   .preempted = stretch->preempted,
				   .place = runnable ? stretch->place : NULL};
	uint64_t throttled = runnable ? throttled_until(walk->history, task->target, stretch) : 0;
	uint64_t whole = window.to - window.from;
	const struct turn *shown = stretch->state == STEP_RUNNING ? &unknown : NULL;
	struct shares interrupts = {0};

	add_up_interrupts(cpu, window, &interrupts);
	for (size_t i = cpu_history_find(cpu, window.from);
	     i < cpu->turns.count && cpu->turns.items[i].from < window.to; i++) {
		const struct turn *turn = &cpu->turns.items[i];
		struct window part = overlap(window, turn->from, turn_end(cpu, i));

		if (part.from > window.from)
			add_step_on_cpu(walk, parent, during_turn(parent, leaf, &unknown, false),
					(struct window){window.from, part.from});
		if (!shown || !turn_is_interrupt(turn) ||
		    stands_out(walk, time_of(&interrupts, turn), whole, part.to - part.from,
			       part.from < throttled ||
				       (runnable && outranks(shown, leaf.priority))))
			shown = turn;
		add_step_on_cpu(walk, parent,
				during_turn(parent, leaf, shown, part.from < throttled), part);
		window.from = part.to;
	}
	add_step_on_cpu(walk, parent, during_turn(parent, leaf, &unknown, false), window);
	vector_free(&interrupts.list);
}

static void follow_sleep(const struct walk *walk, const struct sched_task *task,
			 const struct stretch *stretch, struct window window, struct cause *parent)
{
	const struct sleep *sleep = stretch->sleep;
	enum wait_class class = sleep->place ? sleep->place->class : WAIT_OTHER;
	struct cause cause = {CAUSE_WAIT, task,		  stretch->priority,	-1,
			      STEP_SLEEP, .sleep = sleep, .place = sleep->place};

	if (sleep->waker.kind == ACTIVITY_TASK && sleep->waker.task != task &&
	    !is_dead_end(parent, sleep->waker.task)) {
		cause.finding = class == WAIT_LOCK ? FINDING_LOCK : FINDING_NONE;
		return follow(walk, sleep->waker.task, window, child_like(parent, &cause));
	}
	if (sleep->waker.kind == ACTIVITY_UNKNOWN && !sleep->unfinished &&
	    history_target(walk->history, task->target)->has_wakeups)
		return add_unknown(walk, parent, task, window);
	/* The thread that completes a request sleeps until the device is done with it. */
	if (parent->kind == CAUSE_WAIT && parent->sleep->by_io) {
		cause = (struct cause){CAUSE_STATE, parent->task,	    parent->priority,
				       -1,	    .sleep = parent->sleep, .place = parent->place};
		parent = parent->parent;
	}
	if (cause.sleep->by_io || class == WAIT_IO) {
		cause.state = STEP_IO;
		cause.finding = FINDING_IO;
	}
	add_step(walk, parent, cause, window);
}

static void follow(const struct walk *walk, const struct sched_task *task, struct window window,
		   struct cause *parent)
{
	const struct story *story = history_story(walk->history, task) ?: &(struct story){0};

	for (size_t i = story_find(story, window.from);
	     i < story->stretches.count && story->stretches.items[i].from < window.to; i++) {
		const struct stretch *stretch = &story->stretches.items[i];
		struct window part = overlap(window, stretch->from, stretch->to);

		if (part.from > window.from)
			add_unknown(walk, parent, task, (struct window){window.from, part.from});
		if (stretch->state == STEP_SLEEP)
			follow_sleep(walk, task, stretch, part, parent);
		else
			follow_cpu(walk, task, stretch, part, parent);
		window.from = part.to;
	}
	if (window.from < window.to)
		add_unknown(walk, parent, task, window);
}

static int compare_causes(const void *left, const void *right)
{
	return COMPARE((*(struct cause *const *)right)->duration,
		       (*(struct cause *const *)left)->duration);
}

static void sort_causes(struct cause *cause, unsigned *sleeps)
{
	if (cause->sleep)
		cause->sleep_index = (*sleeps)++;
	vector_sort(&cause->children, compare_causes);
	vector_for_each(child, &cause->children)
		sort_causes(*child, sleeps);
}

/* Time in a wait for a lock is put down to the lock only if nothing further explains it. */
static void weigh_findings(const struct cause *cause, enum finding inherited, uint64_t *times)
{
	if (cause->kind == CAUSE_STATE)
		times[cause->finding ?: inherited] += cause->duration;
	vector_for_each(child, &cause->children)
		weigh_findings(*child, cause->finding ?: inherited, times);
}

static void list_findings(struct path *path)
{
	uint64_t times[FINDING_COUNT] = {0};

	weigh_findings(path->root, FINDING_NONE, times);
	for (;;) {
		enum finding longest = FINDING_NONE + 1;

		for (enum finding each = longest; each < FINDING_COUNT; each++)
			longest = times[each] > times[longest] ? each : longest;
		if (!times[longest] || times[longest] < path->root->duration / FINDING_SHARE)
			return;
		vector_push(&path->findings, longest);
		times[longest] = 0;
	}
}

void path_find(struct path *path, const struct history *history, const struct sched_task *task,
	       uint64_t from, uint64_t to)
{
	*path = (struct path){.root = NEW(struct cause)};
	*path->root = (struct cause){CAUSE_DELAY, .task = task};
	follow(&(struct walk){history, path, to - from}, task, (struct window){from, to},
	       path->root);
	sort_causes(path->root, &(unsigned){0});
	list_findings(path);
	path->root->priority = path->root->children.count ? path->root->children.items[0]->priority
							  : PRIORITY_UNKNOWN;
}

static void free_cause(struct cause *cause)
{
	vector_for_each(child, &cause->children)
		free_cause(*child);
	vector_free(&cause->children);
	free(cause);
}

void path_free(struct path *path)
{
	if (path->root)
		free_cause(path->root);
	vector_free(&path->steps);
	vector_free(&path->findings);
}

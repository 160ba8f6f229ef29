#include "host/analyses/calls/nest.h"

#include "host/analyses/calls/records.h"

/* An exit's own times are on another clock than its record, and are read a little earlier. */
#define CLOCK_SLACK (2 * MICROSECOND)

enum {
	CLOCK_DRIFT_DIVISOR = 1000,
	GAP_SLACK_DIVISOR = 8,
	KEPT_CAPACITY = 256
};

static inline struct call *innermost(struct nest *nest)
{
	return nest->open.count ? &nest->tree.calls.items[vector_last(&nest->open)] : NULL;
}

/* Field by field: a struct that is built first and then copied stalls the processor. */
static inline struct call *append(struct nest *nest, enum call_state state, unsigned depth,
				  uint64_t time, int cpu)
{
	vector_reserve(&nest->tree.calls, nest->tree.calls.count + 1);
	struct call *call = &nest->tree.calls.items[nest->tree.calls.count++];

	memset(call, 0, offsetof(struct call, return_address));
	memset(&call->return_address, 0, sizeof(*call) - offsetof(struct call, return_address));
	call->state = (uint8_t)state;
	call->depth = (uint16_t)depth;
	call->excess = (uint8_t)nest->excess;
	call->time = time;
	call->cpu = (int16_t)cpu;
	return call;
}

/* Good for this depth and the next. */
static inline uint64_t *callee_time_at(struct nest *nest, unsigned depth)
{
	while (nest->callee_time.count < depth + 2)
		vector_push(&nest->callee_time, 0);
	return &nest->callee_time.items[depth];
}

static inline void note_record(struct nest *nest, uint64_t time, int cpu)
{
	if (!nest->gap_to)
		nest->gap_to = time;
	nest->last_time = time;
	nest->cpu = cpu;
	nest->started = true;
}

struct call *nest_add_gap(struct nest *nest)
{
	struct call_tree *tree = &nest->tree;

	if (tree->calls.count && vector_last(&tree->calls).state == CALL_GAP)
		return &vector_last(&tree->calls);
	vector_for_each(index, &nest->open) {
		tree->calls.items[*index].spans_loss = true;
		tree->calls.items[*index].adds_excess = false;
	}
	nest->excess = 0;
	nest->gap_from = nest->last_time;
	nest->gap_to = 0;
	return append(nest, CALL_GAP, nest->level, nest->last_time, nest->cpu);
}

static void abandon_from(struct nest *nest, unsigned depth)
{
	for (struct call *call; (call = innermost(nest)) && call->depth >= depth;
	     nest->open.count--) {
		call->state = CALL_UNFINISHED;
		callee_time_at(nest, call->depth)[1] = 0;
	}
}

void nest_abandon(struct nest *nest)
{
	abandon_from(nest, 0);
}

/* See call_kernel_depth. */
static bool interrupts_the_tracer(const struct nest *nest, unsigned kernel_depth, unsigned flags)
{
	return kernel_depth == nest->level + nest->excess + 1 && (nest->gap_to || !nest->started) &&
	       flags & (FLAG_IRQS_OFF | FLAG_IRQS_UNKNOWN | FLAG_HARDIRQ | FLAG_NMI);
}

unsigned nest_prepare_entry(struct nest *nest, unsigned kernel_depth, unsigned flags)
{
	if (kernel_depth == nest->level + nest->excess ||
	    interrupts_the_tracer(nest, kernel_depth, flags))
		return nest->level;
	nest_add_gap(nest);
	abandon_from(nest, kernel_depth);
	return kernel_depth;
}

struct call *nest_enter(struct nest *nest, unsigned depth, unsigned kernel_depth, uint64_t time,
			int cpu)
{
	bool adds_excess = kernel_depth > depth + nest->excess;

	note_record(nest, time, cpu);
	nest->excess += adds_excess;
	nest->level = depth + 1;
	callee_time_at(nest, depth)[1] = 0;
	vector_push(&nest->open, (uint32_t)nest->tree.calls.count);
	struct call *call = append(nest, CALL_OPEN, depth, time, cpu);

	call->adds_excess = adds_excess;
	return call;
}

static uint64_t start_of(const struct call_exit *exit)
{
	return exit->time - MIN(exit->duration, exit->time);
}

/* After a gap, the same function at the same depth may be a later call of it. */
static inline bool ends(const struct nest *nest, const struct call *call,
			const struct call_exit *exit)
{
	if (call->function != exit->function)
		return false;
	if (!call->spans_loss || !exit->has_duration)
		return true;
	uint64_t gap = (nest->gap_to ?: exit->time) - nest->gap_from;

	return start_of(exit) <= nest->gap_from + CLOCK_SLACK + gap / GAP_SLACK_DIVISOR +
					 exit->duration / CLOCK_DRIFT_DIVISOR;
}

static bool happened_within(const struct call *item, const struct call_exit *exit, unsigned depth,
			    bool began_in_gap)
{
	if (item->state == CALL_GAP && began_in_gap)
		return false;
	if (item->state == CALL_GAP || item->state == CALL_NOTE)
		return exit->has_duration ? item->time > start_of(exit) : item->depth > depth;
	return item->depth > depth;
}

/* Puts a call whose entry is missing before what happened within it. */
static struct call *insert_call(struct nest *nest, const struct call_exit *exit, unsigned depth,
				bool began_in_gap)
{
	size_t at = nest->tree.calls.count;

	vector_push(&nest->tree.calls, (struct call){0});
	struct call *items = nest->tree.calls.items;

	for (; at && happened_within(&items[at - 1], exit, depth, began_in_gap); at--) {
		items[at] = items[at - 1];
		items[at].depth = (uint16_t)MAX(items[at].depth, depth + 1);
	}
	items[at] = (struct call){.function = exit->function,
				  .time = start_of(exit),
				  .depth = (uint16_t)depth,
				  .cpu = (int16_t)exit->cpu,
				  .entry_missing = true};
	return &items[at];
}

/* With a threshold there are no entries, and only the exits of long calls. */
static bool follows_without_gap(struct nest *nest, const struct call_exit *exit)
{
	if (nest->open.count && innermost(nest)->depth + 1U == nest->level)
		return false;
	return !exit->entries_expected || !nest->started || exit->depth + 1 == nest->level;
}

static struct call *find_unexpected(struct nest *nest, const struct call_exit *exit)
{
	if (!follows_without_gap(nest, exit) &&
	    !(nest->open.count && innermost(nest)->spans_loss && exit->depth + 1 == nest->level))
		nest_add_gap(nest);
	abandon_from(nest, exit->depth + 1);
	struct call *call = innermost(nest);
	bool occupied = call && call->depth == exit->depth;

	if (occupied && ends(nest, call, exit)) {
		nest->open.count--;
		return call;
	}
	if (occupied) {
		call->state = CALL_UNFINISHED;
		nest->open.count--;
	}
	return insert_call(nest, exit, exit->depth, occupied);
}

static uint64_t time_in_range(const struct call_exit *exit, uint64_t duration)
{
	uint64_t from = MAX(exit->time - MIN(duration, exit->time), exit->from);
	uint64_t to = MIN(exit->time, exit->to);

	return to - MIN(from, to);
}

void nest_exit(struct nest *nest, const struct call_exit *exit)
{
	struct call *call = innermost(nest);

	if (call && exit->depth == call->depth + nest->excess && call->depth + 1U == nest->level &&
	    ends(nest, call, exit)) {
		nest->excess -= call->adds_excess;
		nest->open.count--;
	} else {
		call = find_unexpected(nest, exit);
	}
	uint64_t *callee_time = callee_time_at(nest, call->depth);

	call->state = call->entry_missing && !exit->has_duration ? CALL_UNFINISHED : CALL_RETURNED;
	call->duration = exit->has_duration ? exit->duration : exit->time - call->time;
	if (exit->from || exit->to < exit->time)
		call->duration = time_in_range(exit, call->duration);
	call->self = call->duration - MIN(callee_time[1], call->duration);
	call->exit_time = exit->time;
	call->exit_cpu = (int16_t)exit->cpu;
	call->return_value = exit->return_value;
	call->has_return_value = exit->has_return_value;
	call->spans_loss = false;
	callee_time[0] += call->duration;
	callee_time[1] = 0;
	nest->level = call->depth;
	note_record(nest, exit->time, exit->cpu);
}

struct call *nest_add_note(struct nest *nest, uint64_t time, int cpu)
{
	return append(nest, CALL_NOTE, nest->level, time, cpu);
}

void nest_set_data(struct nest *nest, struct call *call, struct bytes data)
{
	call->data_offset = (uint32_t)nest->tree.data.size;
	call->data_size = (uint32_t)data.size;
	buffer_add(&nest->tree.data, data.data, data.size);
}

struct call *nest_caller(struct nest *nest)
{
	if (nest->open.count < 2)
		return NULL;
	struct call *caller = &nest->tree.calls.items[nest->open.items[nest->open.count - 2]];

	return !caller->spans_loss && caller->depth + 1 == innermost(nest)->depth ? caller : NULL;
}

void nest_link(struct nest *nest)
{
	struct call *items = nest->tree.calls.items;
	int32_t enclosing = CALL_NO_PARENT;

	for (size_t i = 0; i < nest->tree.calls.count; i++) {
		while (enclosing != CALL_NO_PARENT && items[enclosing].depth >= items[i].depth)
			enclosing = items[enclosing].parent;
		items[i].parent = enclosing;
		if (items[i].function)
			enclosing = (int32_t)i;
	}
}

void nest_keep_open(struct nest *nest)
{
	struct call_tree *tree = &nest->tree, given = *tree;

	tree->data = (struct buffer){0};
	tree->calls.count = 0;
	vector_for_each(index, &nest->open) {
		struct call *call = &tree->calls.items[tree->calls.count];

		*call = tree->calls.items[*index];
		call->continued = true;
		nest_set_data(nest, call, call_data(&given, call));
		*index = (uint32_t)tree->calls.count++;
	}
	buffer_free(&given.data);
	if (tree->calls.capacity > tree->calls.count + KEPT_CAPACITY) {
		tree->calls.capacity = tree->calls.count + 1;
		tree->calls.items =
			reallocate(tree->calls.items, tree->calls.capacity, sizeof(struct call));
	}
}

void nest_reset(struct nest *nest)
{
	nest->tree.calls.count = nest->tree.data.size = 0;
	nest->open.count = nest->callee_time.count = 0;
	nest->level = nest->excess = 0;
	nest->started = false;
	nest->last_time = nest->gap_from = nest->gap_to = 0;
}

void nest_free(void *pointer)
{
	struct nest *nest = pointer;

	if (!nest)
		return;
	vector_free(&nest->tree.calls);
	buffer_free(&nest->tree.data);
	vector_free(&nest->open);
	vector_free(&nest->callee_time);
	free(nest);
}

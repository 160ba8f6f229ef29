#include "host/model/kernel_stacks.h"

#include <linux/perf_event.h>

#include "host/decode/kallsyms.h"
#include "host/model/occurrence.h"
#include "host/model/target_state.h"

enum {
	WORD = sizeof(uint64_t),
	/* How many of ftrace's own frames a stack may begin with. */
	MAX_TRACER_FRAMES = 4,
};

enum hit_state {
	HIT_DONE,
	HIT_AWAITS_STACK,
	HIT_AWAITS_SAMPLE,
	HIT_SAMPLED_EARLY
};

/* The latest hit on one CPU at one interrupt level, where hits cannot overlap. */
struct hit {
	enum hit_state state;
	int tid;
	const struct event *event;
	uint64_t time;
	struct buffer payload, walked, joined;
	const struct kallsyms *searched; /* the symbols that the next member is about */
	bool has_generic_walker;
};

static struct hit *hit_at(const struct record *record)
{
	struct map *hits = &record->target->state->kernel_stacks;
	uint8_t flags = record->payload.size > COMMON_FLAGS_OFFSET
				? record->payload.data[COMMON_FLAGS_OFFSET]
				: 0;
	uint64_t key = (uint64_t)(uint32_t)record->cpu << 8 |
		       (flags & (FLAG_HARDIRQ | FLAG_SOFTIRQ | FLAG_NMI));
	struct hit *hit = map_get(hits, key);

	if (!hit)
		map_put(hits, key, hit = NEW(struct hit));
	return hit;
}

static bool is_same_hit(const struct hit *hit, const struct record *record)
{
	return hit->event == record->event && hit->tid == record->tid &&
	       same_numbers(record->event->format, buffer_bytes(&hit->payload), record->payload);
}

static void start_hit(struct hit *hit, const struct record *record, enum hit_state state)
{
	hit->state = state;
	hit->event = record->event;
	hit->tid = record->tid;
	hit->time = record->time;
	hit->payload.size = 0;
	buffer_add(&hit->payload, record->payload.data, record->payload.size);
}

void kernel_stacks_add(const struct record *record)
{
	struct hit *hit = hit_at(record);

	if (record->stack) {
		if (hit->state != HIT_AWAITS_STACK || hit->tid != record->tid)
			return;
		hit->state = HIT_AWAITS_SAMPLE;
		hit->walked.size = 0;
		buffer_add(&hit->walked, record->stack->callchain.data + WORD,
			   record->stack->callchain.size - WORD);
	} else if (hit->state == HIT_SAMPLED_EARLY && is_same_hit(hit, record) &&
		   record->time - hit->time <= STACK_JOIN_WINDOW) {
		/* perf comes first if another program already had it on this tracepoint. */
		hit->state = HIT_DONE;
	} else {
		start_hit(hit, record, HIT_AWAITS_STACK);
	}
}

static bool has_stack_buffer(const struct target *target)
{
	vector_for_each(buffer, &target->buffers) {
		if ((*buffer)->role == tw_Buffer_Role_KERNEL_STACKS)
			return true;
	}
	return false;
}

/* Leaves out the tracer's frames, up to `address`. False if the walk starts further out. */
static bool skip_past(struct bytes *walked, uint64_t address, bool big_endian)
{
	struct cursor cursor = cursor_over(*walked, big_endian);

	for (int i = 0; i <= MAX_TRACER_FRAMES && cursor_left(&cursor); i++) {
		if (cursor_u64(&cursor) == address) {
			*walked = cursor_bytes(&cursor, cursor_left(&cursor));
			return true;
		}
	}
	return false;
}

/* With this walker, ftrace starts just one frame further out than perf. Linux 6.1 skips two. */
static bool has_generic_walker(struct hit *hit, struct kallsyms *kallsyms)
{
	struct kernel_symbol symbol;

	if (hit->searched != kallsyms)
		hit->has_generic_walker = kallsyms_named(kallsyms, "arch_stack_walk", &symbol);
	hit->searched = kallsyms;
	return hit->has_generic_walker;
}

/* Where perf's own walk happens to work, it finds its first address again. */
static bool walk_worked(struct bytes callchain)
{
	return callchain.size >= 3 * (size_t)WORD &&
	       memcmp(callchain.data + WORD, callchain.data + 2 * (size_t)WORD, WORD) == 0;
}

static struct bytes user_part(struct bytes callchain, bool big_endian)
{
	while (callchain.size >= WORD &&
	       load_u64(callchain.data, big_endian) != (uint64_t)PERF_CONTEXT_USER)
		callchain = (struct bytes){callchain.data + WORD, callchain.size - WORD};
	return callchain;
}

void kernel_stacks_join(const struct record *record, struct raw_stack *stack)
{
	if (!record->in_kernel || !record->event->format || !has_stack_buffer(record->target))
		return;
	struct hit *hit = hit_at(record);
	bool big_endian = record->target->about.big_endian;

	if (hit->state != HIT_AWAITS_SAMPLE || !is_same_hit(hit, record)) {
		bool lacks_stack = hit->state == HIT_AWAITS_STACK && is_same_hit(hit, record);

		start_hit(hit, record, lacks_stack ? HIT_DONE : HIT_SAMPLED_EARLY);
		return;
	}
	hit->state = HIT_DONE;
	struct bytes callers = buffer_bytes(&hit->walked);
	struct bytes user = user_part(stack->callchain, big_endian);
	bool adjoins = skip_past(&callers, record->address, big_endian) ||
		       has_generic_walker(hit, record->target->kallsyms);

	if (!adjoins && walk_worked(stack->callchain)) {
		stack->other_callers = callers;
		return;
	}
	hit->joined.size = 0;
	buffer_add_uint(&hit->joined, PERF_CONTEXT_KERNEL, WORD, big_endian);
	/* On MIPS the sample has no address, and ftrace's walk starts at the tracepoint. */
	if (record->address) {
		buffer_add_uint(&hit->joined, record->address, WORD, big_endian);
		/* The look of a walk that worked, or two walks, which are taken for a gap. */
		buffer_add_uint(&hit->joined, adjoins ? record->address : PERF_CONTEXT_KERNEL, WORD,
				big_endian);
	}
	buffer_add(&hit->joined, callers.data, callers.size);
	buffer_add(&hit->joined, user.data, user.size);
	stack->callchain = buffer_bytes(&hit->joined);
}

static void free_hit(void *pointer)
{
	struct hit *hit = pointer;

	buffer_free(&hit->payload);
	buffer_free(&hit->walked);
	buffer_free(&hit->joined);
	free(hit);
}

void kernel_stacks_free(struct target *target)
{
	map_free(&target->state->kernel_stacks, free_hit);
}

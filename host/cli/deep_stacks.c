#include "host/cli/deep_stacks.h"

#include <inttypes.h>
#include <linux/perf_event.h>

#include "common/second_dump.h"
#include "host/base/text.h"
#include "host/capture/request/event_spec.h"
#include "host/unwind/user_walk.h"

enum {
	/* How much of a dump's end is searched for return addresses. */
	TAIL_SIZE = 2048,
	AROUND_GAP_SIZE = 8 * TAIL_SIZE,
	FEWEST_RETURNS = 3,
	FEWEST_CUT = 20,
	TOLERATED_PERCENT = 3,
	/* The kernel takes the rest of a sample out of the largest dump. */
	NEARLY_LARGEST_DUMP = LARGEST_DUMP_SIZE - 2048,
};

static bool has_frames(const struct record *record, const uint8_t *words, size_t length)
{
	const struct raw_stack *stack = record->stack;
	size_t size = stack->register_abi == PERF_SAMPLE_REGS_ABI_32 ? sizeof(uint32_t)
								     : sizeof(uint64_t);
	uint64_t mask = record->target->architecture->signs_pointers
				? address_space_mask(record->space)
				: UINT64_MAX;
	unsigned returns = 0;

	for (size_t at = 0; at + size <= length && returns < FEWEST_RETURNS; at += size) {
		uint64_t word = load_uint(words + at, size, record->target->about.big_endian);

		returns += word && address_space_find(record->space, word & mask);
	}
	return returns == FEWEST_RETURNS;
}

/* Old return addresses lie here and there in a large frame, but not all along it. */
static bool has_frames_around_gap(const struct record *record)
{
	struct bytes first = record->stack->memory, second = record->stack->second.memory;

	for (size_t done = 0; done < AROUND_GAP_SIZE; done += TAIL_SIZE)
		if (MIN(first.size, second.size) < done + TAIL_SIZE ||
		    !has_frames(record, first.data + first.size - done - TAIL_SIZE, TAIL_SIZE) ||
		    !has_frames(record, second.data + done, TAIL_SIZE))
			return false;
	return true;
}

/*
 * A full dump may only have run on into the environment, and what lies between two dumps may be one
 * large frame. Unwinding would need the programs.
 */
static bool seems_cut(const struct record *record)
{
	const struct raw_stack *stack = record->stack;
	const struct second_dump *second = &stack->second;
	size_t tail = MIN(stack->memory.size, TAIL_SIZE);
	struct frame_state state;

	if (!stack->memory_full ||
	    !has_frames(record, stack->memory.data + stack->memory.size - tail, tail))
		return false;
	if (!second->facts.size || !user_walk_start(record, &state))
		return true;
	return !go_fact(second->facts, GO_SYSTEM_HIGH, state.big_endian) &&
	       second->start > state.memory_start + stack->memory.size &&
	       has_frames_around_gap(record);
}

void deep_stacks_note(struct deep_stacks *stacks, const struct record *record)
{
	const struct raw_stack *stack = record->stack;

	if (stacks->told || !stack || !stack->memory.size || !record->space)
		return;
	stacks->dumps++;
	stacks->cut += seems_cut(record);
	if (stacks->cut < FEWEST_CUT || 100 * stacks->cut < TOLERATED_PERCENT * stacks->dumps)
		return;
	stacks->told = true;
	warn_user(
		"%s: %" PRIu64
		"%% of the stacks so far seem deeper than the %zu bytes that are copied; %s",
		record->target->name, 100 * stacks->cut / stacks->dumps, stack->memory.size,
		stack->memory.size < NEARLY_LARGEST_DUMP
			? "for their outer frames, record with --call-graph dwarf,65528"
			: "the kernel copies no more, so their outer frames need frame pointers and --call-graph fp");
}

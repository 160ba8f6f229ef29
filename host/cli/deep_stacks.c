#include "host/cli/deep_stacks.h"

#include <inttypes.h>
#include <linux/perf_event.h>

#include "host/base/text.h"
#include "host/capture/request/event_spec.h"

enum {
	/* How much of a dump's end is searched for return addresses. */
	TAIL_SIZE = 2048,
	FEWEST_RETURNS = 3,
	FEWEST_CUT = 20,
	TOLERATED_PERCENT = 3,
	/* The kernel takes the rest of a sample out of the largest dump. */
	NEARLY_LARGEST_DUMP = LARGEST_DUMP_SIZE - 2048,
};

/* A full dump may only have run on into the environment. Unwinding would need the programs. */
static bool has_frames_to_its_end(const struct record *record)
{
	const struct raw_stack *stack = record->stack;
	size_t size = stack->register_abi == PERF_SAMPLE_REGS_ABI_32 ? sizeof(uint32_t)
								     : sizeof(uint64_t);
	uint64_t mask = record->target->architecture->signs_pointers
				? address_space_mask(record->space)
				: UINT64_MAX;
	unsigned returns = 0;

	for (size_t at = stack->memory.size - MIN(stack->memory.size, TAIL_SIZE);
	     at + size <= stack->memory.size && returns < FEWEST_RETURNS; at += size) {
		uint64_t word =
			load_uint(stack->memory.data + at, size, record->target->about.big_endian);

		returns += word && address_space_find(record->space, word & mask);
	}
	return returns == FEWEST_RETURNS;
}

void deep_stacks_note(struct deep_stacks *stacks, const struct record *record)
{
	const struct raw_stack *stack = record->stack;

	if (stacks->told || !stack || !stack->memory.size || !record->space)
		return;
	stacks->dumps++;
	stacks->cut += stack->memory_full && has_frames_to_its_end(record);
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

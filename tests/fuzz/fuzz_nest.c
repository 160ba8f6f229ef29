/* Any run of entries, exits, gaps and events must give a well-formed tree with every record in it.
 */
#include <assert.h>

#include "host/analyses/calls/nest.h"

static const struct call_function functions[4];

struct tally {
	size_t entries, exits;
};

static void check_and_count(struct nest *nest, struct tally *tally)
{
	const struct call *items = nest->tree.calls.items;
	size_t open = 0;

	nest_link(nest);
	vector_for_each(call, &nest->tree.calls) {
		assert(call->parent < call - items);
		assert(call->parent == CALL_NO_PARENT || items[call->parent].depth < call->depth);
		assert(call->self <= call->duration);
		tally->entries -= call->function && !call->entry_missing && !call->continued;
		tally->exits -= call->state == CALL_RETURNED;
		if (call->state == CALL_OPEN)
			assert(open < nest->open.count && nest->open.items[open++] == call - items);
	}
	assert(open == nest->open.count && !tally->entries && !tally->exits);
}

static void take_step(struct nest *nest, struct cursor *input, uint64_t time, struct tally *tally)
{
	unsigned action = cursor_u8(input), depth = cursor_u8(input) % 16;
	const struct call_function *function = &functions[action >> 3 & 3];

	if (action % 8 < 3) {
		unsigned true_depth = nest_prepare_entry(nest, depth, action >> 7);

		nest_enter(nest, true_depth, depth, time, 0)->function = function;
		tally->entries++;
	} else if (action % 8 < 6) {
		nest_exit(nest, &(struct call_exit){.function = function,
						    .time = time,
						    .duration = cursor_u8(input) * MICROSECOND,
						    .depth = depth,
						    .has_duration = true,
						    .entries_expected = action >> 7});
		tally->exits++;
	} else if (action % 8 == 6) {
		nest_set_data(nest, action >> 7 ? nest_add_gap(nest) : nest_add_note(nest, time, 0),
			      cursor_bytes(input, depth));
	} else {
		check_and_count(nest, tally);
		nest_keep_open(nest);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor input = cursor_over((struct bytes){data, size}, false);
	struct nest *nest = NEW(struct nest);
	struct tally tally = {0};

	for (uint64_t time = SECOND; cursor_left(&input); time += 10 * MICROSECOND)
		take_step(nest, &input, time, &tally);
	nest_abandon(nest);
	check_and_count(nest, &tally);
	nest_free(nest);
	return 0;
}

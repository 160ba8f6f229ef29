#include "host/views/top/places.h"

/* A recursive function counts at its innermost place, so that its places add up to its total. */
void place_weights_add(struct place_weights *places, struct stack stack, uint64_t weight)
{
	bool is_innermost_chain = true;

	places->stacks++;
	for (size_t i = 0; i < stack.count; i++) {
		const struct stack_frame *frame = stack.frames[i];
		struct place_weight *place = vector_slot(&places->by_frame, frame->id);
		uint64_t *last_stack = vector_slot(&places->last_stack, frame->function_id);

		place->frame = frame;
		place->growing.self += i ? 0 : weight;
		place->growing.own += is_innermost_chain && !frame->inlined ? weight : 0;
		place->growing.total += *last_stack == places->stacks ? 0 : weight;
		*last_stack = places->stacks;
		is_innermost_chain &= frame->inlined;
	}
}

void place_weights_fade(struct place_weights *places, bool show)
{
	vector_for_each(place, &places->by_frame) {
		if (show)
			place->shown = place->growing;
		place->growing.self /= 2;
		place->growing.own /= 2;
		place->growing.total /= 2;
	}
}

void place_weights_free(struct place_weights *places)
{
	vector_free(&places->by_frame);
	vector_free(&places->last_stack);
}

struct flat_rows place_weights_list(const struct place_weights *places,
				    const struct opened_function *opened)
{
	struct flat_rows rows = {0};

	vector_for_each(place, &places->by_frame) {
		if (!place->shown.total ||
		    labels_of_frame(opened->functions, opened->target, place->frame)->plain !=
			    opened->function->plain)
			continue;
		const struct label *label =
			labels_of_frame(opened->places, opened->target, place->frame)->plain;
		struct flat_row *row = vector_slot(&rows.list, label->index);

		row->label = label;
		row->self.of[SIDE_NEW] += opened->no_inline ? place->shown.own : place->shown.self;
		row->total.of[SIDE_NEW] += place->shown.total;
	}
	size_t count = 0;

	vector_for_each(row, &rows.list) {
		if (row->label)
			rows.list.items[count++] = *row;
	}
	rows.list.count = count;
	return rows;
}

#include "host/images/frames.h"

const struct stack_frame *frame_table_add(struct frame_table *table, struct stack_frame frame)
{
	frame.module = frame.module ? intern_text(&table->texts, frame.module) : NULL;

	const char *function[] = {
		frame.module, frame.function ? intern_text(&table->texts, frame.function) : NULL};

	frame.id = table->count++;
	frame.function_id = interned_index(intern(&table->functions, function, sizeof(function)));
	return memcpy(arena_allocate(&table->arena, sizeof(frame)), &frame, sizeof(frame));
}

struct inline_chain *frame_table_chain(struct frame_table *table, struct stack_frame base,
				       const struct location *location)
{
	size_t count = location ? location->count : 1;
	struct inline_chain *chain =
		arena_allocate(&table->arena, sizeof(*chain) + count * sizeof(void *));
	const struct stack_frame **frames = (const struct stack_frame **)(chain + 1);

	for (size_t i = 0; i < count; i++) {
		struct stack_frame frame = base;

		if (location) {
			const struct source_place *place = &location->places[i];

			frame.inlined = i + 1 < count;
			if (frame.inlined || !frame.function)
				frame.function = place->function;
			frame.file = place->file;
			frame.line = place->line;
			frame.instance = place->instance;
			frame.definition = place->definition;
		}
		/* kallsyms tells only where a function starts. */
		if (frame.kernel && frame.function && !frame.inlined)
			frame.definition.address = frame.address - frame.function_offset;
		frames[i] = frame_table_add(table, frame);
	}
	*chain = (struct inline_chain){frames, count};
	return chain;
}

void frame_table_free(struct frame_table *table)
{
	arena_free(&table->arena);
	interner_free(&table->texts);
	interner_free(&table->functions);
}

#include "host/model/resolved.h"

#include "host/model/target_state.h"

static const char *read_name(struct model *model, struct cursor *names)
{
	const char *name = cursor_string(names);

	return *name ? intern_text(&model->names, name) : NULL;
}

void resolved_add_frame(struct target *target, const tw_ResolvedFrame *about, struct bytes data)
{
	struct target_state *state = target->state;

	if (about->index != state->resolved_frames.count)
		return;
	struct resolved_frame *frame = arena_allocate(&state->model->arena, sizeof(*frame));
	struct cursor names = cursor_over(data, LITTLE_ENDIAN_ORDER);

	*frame = (struct resolved_frame){
		.address = about->address,
		.function_offset = about->function_offset,
		.line = about->line,
		.inlined = about->inlined,
		.kernel = about->kernel,
	};
	frame->function = read_name(state->model, &names);
	frame->module = read_name(state->model, &names);
	frame->file = read_name(state->model, &names);
	frame->definition = (struct definition){.file = read_name(state->model, &names),
						.line = about->definition_line,
						.column = about->definition_column,
						.address = about->definition_address,
						.external = about->external};
	vector_push(&state->resolved_frames, frame);
}

void resolved_add_stack(struct target *target, const tw_ResolvedStack *about, struct bytes data)
{
	struct target_state *state = target->state;

	if (about->index != state->resolved_stacks.count)
		return;
	size_t count = data.size / sizeof(uint32_t);
	struct resolved_stack *stack = arena_allocate(&state->model->arena, sizeof(*stack));
	const struct resolved_frame **frames =
		arena_allocate(&state->model->arena, count * sizeof(void *));

	*stack = (struct resolved_stack){.frames = frames, .end = about->end};
	while (stack->count < count) {
		uint32_t index =
			load_u32(data.data + stack->count * sizeof(index), LITTLE_ENDIAN_ORDER);

		if (index >= state->resolved_frames.count)
			break;
		frames[stack->count++] = state->resolved_frames.items[index];
	}
	vector_push(&state->resolved_stacks, stack);
}

const struct resolved_stack *resolved_find(const struct target *target, struct bytes callchain,
					   uint64_t marker)
{
	const struct target_state *state = target->state;
	struct cursor cursor = cursor_over(callchain, state->big_endian);

	if (cursor_u64(&cursor) != marker)
		return NULL;
	uint64_t index = cursor_u64(&cursor);

	return index < state->resolved_stacks.count ? state->resolved_stacks.items[index] : NULL;
}

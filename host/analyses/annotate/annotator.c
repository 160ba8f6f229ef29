#include "host/analyses/annotate/annotator.h"

#include "host/analyses/annotate/line_tree.h"
#include "host/unwind/instructions.h"

/* In its image if it has one. A caller's lies inside its call. */
static uint64_t address_of(const struct hit *hit)
{
	const struct stack_frame *frame = hit->chain.frames[0];

	return frame->image ? frame->image_address : frame->address - frame->is_return;
}

static int compare_hits(const void *one, const void *other)
{
	return COMPARE(address_of(*(const struct hit *const *)one),
		       address_of(*(const struct hit *const *)other));
}

static bool starts_in_thumb(struct image *image, uint64_t start)
{
	struct code code = {image, start, .interrupted = true,
			    .function = image_location(image, start)->symbol};

	return image->files.binary->header.e_machine == EM_ARM &&
	       arch_arm.instructions->guess_mode_bit(&code);
}

static bool is_inside(const struct location *location, const char *function)
{
	for (size_t i = 0; i < location->count; i++) {
		if (location->places[i].function &&
		    strcmp(location->places[i].function, function) == 0)
			return true;
	}
	return false;
}

static void name_target(struct image *image, struct annotated_instruction *instruction)
{
	uint64_t target = instruction->code.target, start, end;

	if (!instruction->code.jumps || !function_extent(image, target, &start, &end))
		return;
	const struct location *location = image_location(image, target);

	instruction->target_function = location->places[location->count - 1].function
					       ?: image_name_by_address(image, start);
	instruction->target_offset = target - start;
}

static void add_listed(struct line_tree *tree, const struct hit_group *group,
		       const instruction_list *list)
{
	struct annotation *annotation = tree->annotation;
	size_t next = 0;

	vector_for_each(code, list) {
		const struct location *location = image_location(annotation->image, code->address);
		struct annotated_instruction instruction = {.code = *code};

		for (; next < group->hits.count &&
		       address_of(group->hits.items[next]) < code->address + code->size;
		     next++)
			cost_add(&instruction.cost, group->hits.items[next]->cost);
		if (group->inlined && !instruction.cost.total_samples &&
		    !is_inside(location, group->inlined))
			continue;
		name_target(annotation->image, &instruction);
		instruction.line = line_tree_add(tree, location->places, location->count,
						 code->address, instruction.cost);
		vector_push(&annotation->instructions, instruction);
	}
}

static int compare_with_address(const void *address, const void *instruction)
{
	return COMPARE(*(const uint64_t *)address,
		       ((const struct annotated_instruction *)instruction)->code.address);
}

static void mark_targets(struct annotation *annotation)
{
	vector_for_each(jump, &annotation->instructions) {
		struct annotated_instruction *target =
			jump->code.jumps
				? bsearch(&jump->code.target, annotation->instructions.items,
					  annotation->instructions.count, sizeof(*jump),
					  compare_with_address)
				: NULL;

		if (target)
			jump->jumps_within = target->is_target = true;
	}
}

/* Without the code, a call is known only by its return address. */
static void add_unlisted(struct line_tree *tree, const struct hit *hit)
{
	struct annotation *annotation = tree->annotation;
	uint64_t address = address_of(hit) + hit->chain.frames[0]->is_return;
	source_places places = {0};

	for (size_t i = 0; i < hit->chain.count; i++) {
		const struct stack_frame *frame = hit->chain.frames[i];

		vector_push(
			&places,
			{.function = frame->function, .file = frame->file, .line = frame->line});
	}
	const struct annotated_line *line =
		line_tree_add(tree, places.items, places.count, address_of(hit), hit->cost);

	if (!annotation->instructions.count ||
	    vector_last(&annotation->instructions).code.address != address ||
	    vector_last(&annotation->instructions).line != line)
		vector_push(&annotation->instructions, {.code.address = address, .line = line});
	cost_add(&vector_last(&annotation->instructions).cost, hit->cost);
	vector_free(&places);
}

static bool list_code(struct annotator *annotator, const struct hit_group *group,
		      struct annotation *annotation, instruction_list *list, struct error *error)
{
	AUTO(function_code_free) struct function_code code = {0};
	struct image *image = annotation->image;

	if (!image || !function_code_read(image, group->start, group->end, &code))
		return true;
	annotator->disassembler = annotator->disassembler ?: disassembler_new();
	return listing_make(annotator->disassembler, &code, starts_in_thumb(image, group->start),
			    &annotation->arena, list, error);
}

bool annotator_fill(struct annotator *annotator, struct hit_group *group,
		    struct annotation *annotation, struct error *error)
{
	const struct hit *first = group->hits.items[0];
	struct line_tree tree = {.annotation = annotation, .sources = &annotator->sources};
	instruction_list list = {0};

	*annotation = (struct annotation){
		.measure = first->measure,
		.label = group->label,
		.inlined_in = group->inlined ? real_frame(first->chain)->function : NULL,
		.image = first->chain.frames[0]->image};
	bool good = list_code(annotator, group, annotation, &list, error);

	annotation->has_code = list.count;
	vector_sort(&group->hits, compare_hits);
	vector_for_each(hit, &group->hits) {
		cost_add(&annotation->cost, (*hit)->cost);
		if (!annotation->has_code)
			add_unlisted(&tree, *hit);
	}
	add_listed(&tree, group, &list);
	mark_targets(annotation);
	line_tree_finish(&tree);
	vector_free(&list);
	return good;
}

void annotator_free(struct annotator *annotator)
{
	source_files_free(&annotator->sources);
	disassembler_free(annotator->disassembler);
}

void annotation_free(struct annotation *annotation)
{
	vector_free(&annotation->instructions);
	vector_free(&annotation->lines);
	arena_free(&annotation->arena);
}

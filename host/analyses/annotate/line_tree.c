#include "host/analyses/annotate/line_tree.h"

static struct annotated_line *line_of(struct line_tree *tree, const struct annotated_line *caller,
				      const struct source_place *place, uint64_t address)
{
	struct annotation *annotation = tree->annotation;
	const uintptr_t key[] = {
		(uintptr_t)caller, (uintptr_t)intern_text(&tree->texts, place->function ?: ""),
		(uintptr_t)intern_text(&tree->texts, place->file ?: ""), place->line};
	struct annotated_line **slot = vector_slot(
		&annotation->lines, interned_index(intern(&tree->keys, key, sizeof(key))));

	if (*slot)
		return *slot;
	*slot = arena_allocate(&annotation->arena, sizeof(**slot));
	**slot = (struct annotated_line){.caller = caller,
					 .depth = caller ? caller->depth + 1 : 0,
					 .function = place->function,
					 .file = place->file,
					 .line = place->line};
	if (place->file)
		(*slot)->source =
			source_files_get(tree->sources, annotation->image, address, place->file);
	return *slot;
}

const struct annotated_line *line_tree_add(struct line_tree *tree,
					   const struct source_place *places, size_t count,
					   uint64_t address, struct cost cost)
{
	struct annotated_line *line = NULL;

	while (count--) {
		line = line_of(tree, line, &places[count], address);
		cost_add(&line->cost, cost);
	}
	return line;
}

static int compare_lines(const void *one, const void *other)
{
	const struct annotated_line *a = *(const struct annotated_line *const *)one;
	const struct annotated_line *b = *(const struct annotated_line *const *)other;
	int by_depth = COMPARE(a->depth, b->depth);

	/* They differ first where their callers are the same. */
	while (a->depth > b->depth)
		a = a->caller;
	while (b->depth > a->depth)
		b = b->caller;
	while (a->caller != b->caller) {
		a = a->caller;
		b = b->caller;
	}
	if (a == b)
		return by_depth;
	int by_function = strcmp(a->function ?: "", b->function ?: "");

	return by_function ?: strcmp(a->file ?: "", b->file ?: "") ?: COMPARE(a->line, b->line);
}

void line_tree_finish(struct line_tree *tree)
{
	struct annotation *annotation = tree->annotation;

	vector_sort(&annotation->lines, compare_lines);
	for (unsigned i = 0; i < annotation->lines.count; i++)
		annotation->lines.items[i]->index = i;
	interner_free(&tree->texts);
	interner_free(&tree->keys);
}

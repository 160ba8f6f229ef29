/* One line for each distinct stack, as flame graph tools read them. */
#include "host/base/text.h"
#include "host/views/cells.h"
#include "host/views/profile/profile.h"

struct folding {
	struct output *output;
	const struct stack_tree *tree;
	bool with_old;
	struct buffer line;
};

static void add_frame(struct buffer *line, const char *name)
{
	buffer_fill(line, ';', line->size > 0);
	size_t start = line->size;

	text_add_printable_string(line, name);
	for (char *at = line->data + start; at < line->data + line->size; at++) {
		if (*at == ';')
			*at = ':';
	}
}

/* A line has no column for the module, and flame graph tools join equal names under one caller. */
static bool needs_module(const struct stack_tree *tree, const struct stack_node *node)
{
	size_t count;
	const uint32_t *siblings = stack_tree_children(tree, node->parent, &count);

	if (!label_has_namesake_elsewhere(node->label))
		return false;
	for (size_t i = 0; i < count; i++) {
		const struct label *other = tree->nodes.items[siblings[i]].label;

		if (other->name == node->label->name && other->module != node->label->module)
			return true;
	}
	return false;
}

static void add_node(struct folding *folding, const struct stack_node *node)
{
	AUTO_FREE char *qualified =
		needs_module(folding->tree, node)
			? format_text("%s (%s)", node->label->name, label_module_name(node->label))
			: NULL;

	add_frame(&folding->line, qualified ?: node->label->name);
}

static void fold(struct folding *folding, uint32_t index)
{
	const struct stack_node *node = &folding->tree->nodes.items[index];
	struct buffer *out = &folding->output->buffer;
	size_t parent_size = folding->line.size, count;
	const uint32_t *children = stack_tree_children(folding->tree, index, &count);

	if (node->label)
		add_node(folding, node);
	if (node->self.of[SIDE_NEW] || node->self.of[SIDE_OLD]) {
		buffer_add(out, folding->line.data, folding->line.size);
		for (int side = folding->with_old ? SIDE_OLD : SIDE_NEW; side >= 0; side--) {
			buffer_add_char(out, ' ');
			text_add_unsigned(out, node->self.of[side]);
		}
		buffer_add_char(out, '\n');
	}
	for (size_t i = 0; i < count && output_pace(folding->output); i++)
		fold(folding, children[i]);
	folding->line.size = parent_size;
}

static bool several_events(const struct profile *profile)
{
	vector_for_each(section, &profile->sections) {
		if (strcmp((*section)->name, profile->sections.items[0]->name) != 0)
			return true;
	}
	return false;
}

void profile_print_folded(struct output *output, const struct profile *profile,
			  const struct profile_section *section, const struct stack_tree *tree)
{
	struct folding folding = {output, tree, .with_old = profile->options.old_file};

	if (profile->several_targets)
		add_frame(&folding.line, section->target);
	if (several_events(profile))
		add_frame(&folding.line, section->name);
	fold(&folding, 0);
	buffer_free(&folding.line);
}

#include "host/analyses/profile/pruning.h"

#include <fnmatch.h>

enum {
	MAX_CYCLE = 64 /* frames; bounds the work for each frame */
};

struct treatment {
	bool dropped, in_focus;
};

typedef VECTOR(const struct label *) label_list;

static bool frame_matches(const struct label *label, const char *pattern)
{
	return label_matches(label, pattern) ||
	       (*label->module && fnmatch(pattern, label_module_name(label), 0) == 0);
}

static bool matches_any(const struct label *label, const frame_patterns *patterns)
{
	vector_for_each(pattern, patterns) {
		if (frame_matches(label, *pattern))
			return true;
	}
	return false;
}

static bool ends_in_repeat(const label_list *path, size_t cycle)
{
	for (size_t i = path->count - cycle; i < path->count; i++) {
		if (path->items[i]->plain != path->items[i - cycle]->plain)
			return false;
	}
	return true;
}

/* Only exact repeats go, so every function keeps its self, its total and its true callers. */
static void drop_repeat(label_list *path)
{
	for (size_t cycle = 1; cycle <= MIN(path->count / 2, MAX_CYCLE); cycle++) {
		if (ends_in_repeat(path, cycle)) {
			path->count -= cycle;
			return;
		}
	}
}

/* From an innermost-first path to an outermost-first one. */
static void keep_frames(label_list *kept, const label_list *upward,
			const struct treatment *treatments, bool collapse_recursion)
{
	kept->count = 0;
	for (size_t i = upward->count; i-- > 0;) {
		if (treatments[upward->items[i]->index].dropped)
			continue;
		vector_push(kept, upward->items[i]);
		if (collapse_recursion)
			drop_repeat(kept);
	}
}

static struct treatment *list_treatments(const struct labels *labels, const struct pruning *pruning)
{
	struct treatment *treatments = allocate(labels->all.count + 1, sizeof(*treatments));

	vector_for_each(each, &labels->all) {
		const struct label *label = *each;

		treatments[label->index] = (struct treatment){
			(pruning->no_inline && label->inlined) ||
				matches_any(label, &pruning->hide),
			!pruning->focus.count || matches_any(label, &pruning->focus)};
	}
	return treatments;
}

struct stack_tree stack_tree_prune(const struct stack_tree *tree, struct labels *labels,
				   const struct pruning *pruning)
{
	AUTO_FREE struct treatment *treatments = list_treatments(labels, pruning);
	label_list upward = {0}, kept = {0};
	struct stack_tree result = {0};

	vector_for_each(leaf, &tree->nodes) {
		bool in_focus = false;

		if (!leaf->self.of[SIDE_NEW] && !leaf->self.of[SIDE_OLD])
			continue;
		upward.count = 0;
		for (const struct stack_node *at = leaf; at->label;
		     at = &tree->nodes.items[at->parent]) {
			vector_push(&upward, at->label);
			in_focus |= treatments[at->label->index].in_focus;
		}
		if (!in_focus)
			continue;
		keep_frames(&kept, &upward, treatments, pruning->collapse_recursion);
		/* Otherwise the weight would be in no row. */
		if (!kept.count || vector_last(&kept)->kind >= LABEL_GROUP)
			vector_push(&kept, labels_get(labels, LABEL_STATE, "[hidden]"));
		stack_tree_add(&result, (struct label_path){kept.items, kept.count}, leaf->self);
	}
	vector_free(&upward);
	vector_free(&kept);
	stack_tree_finish(&result);
	return result;
}

const char *frame_patterns_unmatched(const frame_patterns *patterns, const struct labels *labels)
{
	vector_for_each(pattern, patterns) {
		size_t at = 0;

		while (at < labels->all.count && !frame_matches(labels->all.items[at], *pattern))
			at++;
		if (at == labels->all.count)
			return *pattern;
	}
	return NULL;
}

void pruning_free(struct pruning *pruning)
{
	vector_for_each(pattern, &pruning->hide)
		free(*pattern);
	vector_for_each(pattern, &pruning->focus)
		free(*pattern);
	vector_free(&pruning->hide);
	vector_free(&pruning->focus);
}

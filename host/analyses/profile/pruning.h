/* Takes frames and stacks out of a profile: hidden, inlined and repeated ones, and all but a focus.
 */
#pragma once

#include "host/analyses/profile/stack_tree.h"

/* Names or globs, each of a function or a module. */
typedef VECTOR(char *) frame_patterns;

/* All zero changes nothing. */
struct pruning {
	frame_patterns hide;  /* their own weight goes to their callers */
	frame_patterns focus; /* only the stacks through any of these stay */
	bool no_inline, collapse_recursion;
};

static inline bool pruning_is_wanted(const struct pruning *pruning)
{
	return pruning->hide.count || pruning->focus.count || pruning->no_inline ||
	       pruning->collapse_recursion;
}

/* The result is finished. */
struct stack_tree stack_tree_prune(const struct stack_tree *tree, struct labels *labels,
				   const struct pruning *pruning);
/* The first pattern that matches no label, or NULL. */
const char *frame_patterns_unmatched(const frame_patterns *patterns, const struct labels *labels);
void pruning_free(struct pruning *pruning);

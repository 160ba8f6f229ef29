/* Gathers an annotation's source lines, with those of inlined functions under their call. */
#pragma once

#include "host/analyses/annotate/annotation.h"

/* Set the first two members and leave the rest zero. */
struct line_tree {
	struct annotation *annotation;
	struct source_files *sources;
	struct interner texts, keys;
};

/* The line of the innermost of the places at an address. Adds the cost to it and its callers. */
const struct annotated_line *line_tree_add(struct line_tree *tree,
					   const struct source_place *places, size_t count,
					   uint64_t address, struct cost cost);
/* Puts the annotation's lines in order, and frees the rest. */
void line_tree_finish(struct line_tree *tree);

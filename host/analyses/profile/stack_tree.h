/* Adds weighted stacks up in a tree, and reshapes or flattens it. */
#pragma once

#include "host/analyses/compare/change.h"
#include "host/analyses/profile/labels.h"

/* A tree holds two recordings' weights, for comparing them. */
enum side {
	SIDE_NEW,
	SIDE_OLD,
	SIDE_COUNT
};

struct weight {
	uint64_t of[SIDE_COUNT];
	double variance; /* of their difference, from sampling */
};

/* Samples are taken to fall by chance, which overstates the noise of a task that never stops. */
struct weight weight_of_stack(const struct weighted_stack *weighted, enum side side);
struct change weight_change(struct weight weight);

struct stack_node {
	const struct label *label; /* NULL for the root */
	uint32_t parent;	   /* always below the node's own index */
	uint32_t last_child;	   /* the one last looked up, which is likely to be the next */
	struct weight self, total;
};

/* Node 0 is the root, once anything has been added. All zero is empty. */
struct stack_tree {
	VECTOR(struct stack_node) nodes;
	struct map children;
	/* After stack_tree_finish: each node's children, heaviest first. */
	uint32_t *child_list, *child_start;
};

/* Adds it if need be. */
uint32_t stack_tree_child(struct stack_tree *tree, uint32_t parent, const struct label *label);
/* Returns the path's last node. */
uint32_t stack_tree_add(struct stack_tree *tree, struct label_path path, struct weight weight);
/* Works out totals and orders children. More may be added later, and this called again. */
void stack_tree_finish(struct stack_tree *tree);
void stack_tree_free(struct stack_tree *tree);

static inline const uint32_t *stack_tree_children(const struct stack_tree *tree, uint32_t node,
						  size_t *count)
{
	*count = tree->child_start[node + 1] - tree->child_start[node];
	return tree->child_list + tree->child_start[node];
}

/* Replaces each label by the entry at its index, and joins the nodes that become equal. */
void stack_tree_relabel(struct stack_tree *tree, const struct label *const *replacements);

/* How to make one tree from another. */
struct reshaping {
	/* Keep the stacks through this function (a name or a glob), and only one side of it. */
	const char *callers_of, *callees_of;
	size_t depth; /* keep only this many of the innermost frames; 0 for all */
	bool invert;  /* innermost frames at the root */
};

/* The result is finished. */
struct stack_tree stack_tree_reshape(const struct stack_tree *tree, const struct labels *labels,
				     struct reshaping reshaping);

struct flat_row {
	const struct label *label;
	struct weight self, total; /* a recursive function counts once in its total */
};

struct flat_rows {
	VECTOR(struct flat_row) list;
};

/* Of a finished tree: one row for each group, or else for each function. In no order. */
struct flat_rows stack_tree_flatten(const struct stack_tree *tree, const struct labels *labels,
				    bool groups);
/* Heaviest first. */
void flat_rows_sort(struct flat_rows *rows, bool by_total);

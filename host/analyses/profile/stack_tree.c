#include "host/analyses/profile/stack_tree.h"

static void weight_add(struct weight *sum, struct weight more)
{
	for (size_t side = 0; side < SIDE_COUNT; side++)
		sum->of[side] += more.of[side];
	sum->variance += more.variance;
}

struct weight weight_of_stack(const struct weighted_stack *weighted, enum side side)
{
	double amount = (double)weighted->weight;
	struct weight weight = {.variance = weighted->is_sampled ? amount * (amount - 1) : 0};

	weight.of[side] = weighted->weight;
	return weight;
}

struct change weight_change(struct weight weight)
{
	return (struct change){(double)weight.of[SIDE_OLD], (double)weight.of[SIDE_NEW],
			       margin_of_variance(weight.variance)};
}

static int compare_weights(struct weight a, struct weight b)
{
	int by_new = COMPARE(b.of[SIDE_NEW], a.of[SIDE_NEW]);

	return by_new ? by_new : COMPARE(b.of[SIDE_OLD], a.of[SIDE_OLD]);
}

static int compare_labels(const struct label *a, const struct label *b)
{
	int by_name = strcmp(a->name, b->name);

	return by_name ? by_name : COMPARE(a->index, b->index);
}

uint32_t stack_tree_child(struct stack_tree *tree, uint32_t parent, const struct label *label)
{
	uint32_t child = vector_slot(&tree->nodes, parent)->last_child;

	if (tree->nodes.items[child].label == label)
		return child;
	uint64_t key = (uint64_t)parent << 32 | label->index;

	child = (uint32_t)(uintptr_t)map_get(&tree->children, key);
	if (!child) {
		child = (uint32_t)tree->nodes.count;
		vector_push(&tree->nodes, {.label = label, .parent = parent});
		/* NOLINTNEXTLINE(performance-no-int-to-ptr): the map's values are indexes here */
		map_put(&tree->children, key, (void *)(uintptr_t)child);
	}
	return tree->nodes.items[parent].last_child = child;
}

uint32_t stack_tree_add(struct stack_tree *tree, struct label_path path, struct weight weight)
{
	uint32_t node = 0;

	vector_slot(&tree->nodes, 0);
	for (size_t i = 0; i < path.count; i++)
		node = stack_tree_child(tree, node, path.labels[i]);
	weight_add(&tree->nodes.items[node].self, weight);
	return node;
}

static int compare_children(const void *left, const void *right, void *nodes)
{
	const struct stack_node *a = (struct stack_node *)nodes + *(const uint32_t *)left;
	const struct stack_node *b = (struct stack_node *)nodes + *(const uint32_t *)right;
	int by_weight = compare_weights(a->total, b->total);

	return by_weight ? by_weight : compare_labels(a->label, b->label);
}

static void list_children(struct stack_tree *tree)
{
	struct stack_node *nodes = tree->nodes.items;
	size_t count = tree->nodes.count;

	free(tree->child_start);
	uint32_t *start = tree->child_start = allocate(count + 1, sizeof(*start));
	uint32_t *list = tree->child_list = reallocate(tree->child_list, count, sizeof(*list));

	for (size_t node = 1; node < count; node++)
		start[nodes[node].parent]++;
	for (size_t node = 1; node <= count; node++)
		start[node] += start[node - 1];
	for (size_t node = 1; node < count; node++)
		list[--start[nodes[node].parent]] = (uint32_t)node;
	for (size_t node = 0; node < count; node++) {
		if (start[node + 1] - start[node] > 1)
			qsort_r(list + start[node], start[node + 1] - start[node], sizeof(*list),
				compare_children, nodes);
	}
}

void stack_tree_finish(struct stack_tree *tree)
{
	struct stack_node *nodes = vector_slot(&tree->nodes, 0);

	vector_for_each(node, &tree->nodes)
		node->total = node->self;
	for (size_t node = tree->nodes.count - 1; node > 0; node--)
		weight_add(&nodes[nodes[node].parent].total, nodes[node].total);
	list_children(tree);
}

void stack_tree_free(struct stack_tree *tree)
{
	vector_free(&tree->nodes);
	map_free(&tree->children, NULL);
	free(tree->child_list);
	free(tree->child_start);
	*tree = (struct stack_tree){0};
}

void stack_tree_relabel(struct stack_tree *tree, const struct label *const *replacements)
{
	AUTO_FREE uint32_t *moved = allocate(tree->nodes.count + 1, sizeof(*moved));
	struct stack_tree result = {0};

	for (size_t i = 1; i < tree->nodes.count; i++) {
		const struct stack_node *node = &tree->nodes.items[i];

		moved[i] = stack_tree_child(&result, moved[node->parent],
					    replacements[node->label->index]);
		weight_add(&result.nodes.items[moved[i]].self, node->self);
	}
	stack_tree_free(tree);
	*tree = result;
}

/* Narrows an innermost-first path to one side of its matching frame. False if it has none. */
static bool focus(struct label_path *path, const bool *matches, bool keep_callers)
{
	for (size_t i = 0; i < path->count; i++) {
		size_t at = keep_callers ? i : path->count - 1 - i;

		if (matches[path->labels[at]->index]) {
			path->labels += keep_callers ? at : 0;
			path->count -= i;
			return true;
		}
	}
	return false;
}

struct stack_tree stack_tree_reshape(const struct stack_tree *tree, const struct labels *labels,
				     struct reshaping reshaping)
{
	const char *pattern = reshaping.callers_of ? reshaping.callers_of : reshaping.callees_of;
	AUTO_FREE bool *matches = allocate(labels->all.count, sizeof(*matches));
	VECTOR(const struct label *) upward = {0}, downward = {0};
	struct stack_tree result = {0};

	for (size_t i = 0; pattern && i < labels->all.count; i++)
		matches[i] = label_matches(labels->all.items[i], pattern);
	vector_for_each(leaf, &tree->nodes) {
		if (!leaf->self.of[SIDE_NEW] && !leaf->self.of[SIDE_OLD])
			continue;
		upward.count = downward.count = 0;
		for (const struct stack_node *at = leaf; at->label;
		     at = &tree->nodes.items[at->parent])
			vector_push(&upward, at->label);
		struct label_path path = {upward.items, upward.count};

		if (pattern && !focus(&path, matches, reshaping.callers_of))
			continue;
		path.count = reshaping.depth ? MIN(path.count, reshaping.depth) : path.count;
		for (size_t i = path.count; !reshaping.invert && i-- > 0;)
			vector_push(&downward, path.labels[i]);
		path.labels = reshaping.invert ? path.labels : downward.items;
		stack_tree_add(&result, path, leaf->self);
	}
	vector_free(&upward);
	vector_free(&downward);
	stack_tree_finish(&result);
	return result;
}

struct flattening {
	const struct stack_tree *tree;
	bool groups;
	struct flat_row *rows; /* by label */
	uint32_t *on_path;     /* by label */
};

static void flatten_node(const struct flattening *job, uint32_t index)
{
	const struct stack_node *node = &job->tree->nodes.items[index];
	const struct label *label = node->label ? node->label->plain : NULL;
	bool wanted =
		label && (job->groups ? label->kind == LABEL_GROUP : label->kind < LABEL_GROUP);
	size_t count;
	const uint32_t *children = stack_tree_children(job->tree, index, &count);

	if (wanted) {
		struct flat_row *row = &job->rows[label->index];

		/* A row is marked as inlined only if the function always was. */
		if (!row->label || !node->label->inlined)
			row->label = node->label;
		weight_add(&row->self, job->groups ? node->total : node->self);
		if (!job->on_path[label->index]++)
			weight_add(&row->total, node->total);
	}
	for (size_t i = 0; i < count; i++)
		flatten_node(job, children[i]);
	if (wanted)
		job->on_path[label->index]--;
}

struct flat_rows stack_tree_flatten(const struct stack_tree *tree, const struct labels *labels,
				    bool groups)
{
	size_t count = labels->all.count;
	AUTO_FREE uint32_t *on_path = allocate(count, sizeof(*on_path));
	struct flat_rows rows = {{allocate(count, sizeof(struct flat_row)), 0, count}};

	flatten_node(&(struct flattening){tree, groups, rows.list.items, on_path}, 0);
	for (size_t i = 0; i < count; i++) {
		if (rows.list.items[i].label)
			rows.list.items[rows.list.count++] = rows.list.items[i];
	}
	return rows;
}

static int compare_rows(const void *left, const void *right, void *by_total)
{
	const struct flat_row *a = left, *b = right;
	int self = compare_weights(a->self, b->self), total = compare_weights(a->total, b->total);

	if (self && !(total && *(bool *)by_total))
		return self;
	return total ? total : compare_labels(a->label, b->label);
}

void flat_rows_sort(struct flat_rows *rows, bool by_total)
{
	qsort_r(rows->list.items, rows->list.count, sizeof(*rows->list.items), compare_rows,
		&by_total);
}

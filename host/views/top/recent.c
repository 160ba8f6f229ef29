#include "host/views/top/recent.h"

enum {
	FORGOTTEN_BELOW = 100000 /* a stack goes when it is less than one part in this many */
};

static void add_load(struct recent *recent, const struct weighted_stack *weighted)
{
	const struct measure *measure = weighted->measure;
	struct target_load *target = vector_slot(&recent->targets, measure->target->index);
	struct cpu_load *cpu = vector_slot(&target->cpus, (size_t)MAX(weighted->cpu, 0));

	cpu->samples++;
	target->idle_is_sampled |= weighted->tid == 0;
	if (!target->clock && measure->is_time)
		target->clock = measure;
	if (target->clock == measure && !weighted->state)
		*(weighted->tid ? &cpu->busy : &cpu->idle) += weighted->weight;
}

void recent_add(void *context, const struct weighted_stack *weighted)
{
	struct recent *recent = context;
	struct recent_tree *tree = vector_slot(&recent->trees, weighted->measure->index);

	tree->measure = weighted->measure;
	add_load(recent, weighted);
	/* The CPUs' loads already tell how much is idle. */
	if (weighted->tid == 0 && weighted->measure->is_time)
		return;
	stack_tree_add(&tree->growing, labels_path(&recent->labels, weighted),
		       (struct weight){.of = {weighted->weight * WEIGHT_SCALE}});
	place_weights_add(&tree->places, weighted->stack, weighted->weight * WEIGHT_SCALE);
}

static void fade(struct recent *recent, struct recent_tree *tree, bool show)
{
	struct stack_tree old = tree->growing;

	stack_tree_finish(&old);
	uint64_t floor = old.nodes.items[0].total.of[SIDE_NEW] / FORGOTTEN_BELOW;

	tree->growing = stack_tree_reshape(&old, &recent->labels, (struct reshaping){0});
	vector_for_each(node, &tree->growing.nodes) {
		uint64_t *weight = &node->self.of[SIDE_NEW];

		*weight = *weight > floor ? *weight / 2 : 0;
	}
	place_weights_fade(&tree->places, show);
	stack_tree_free(show ? &tree->shown : &old);
	if (show)
		tree->shown = old;
}

static void end_cpu_interval(struct cpu_load *cpu, uint64_t length, bool idle_is_sampled, bool show)
{
	/* Samples come in batches and ticks get missed, so their sum is the truer length. */
	uint64_t whole = MAX(cpu->busy + cpu->idle, idle_is_sampled ? 1 : length);

	if (show) {
		cpu->load = (double)cpu->busy / (double)whole;
		cpu->samples_per_second = (double)cpu->samples * SECOND / (double)length;
	}
	cpu->busy = cpu->idle = cpu->samples = 0;
}

void recent_end_interval(struct recent *recent, uint64_t length, bool show)
{
	labels_tell_apart(&recent->labels);
	vector_for_each(tree, &recent->trees)
		if (!tree->measure ||
		    !recent->targets.items[tree->measure->target->index].link_is_down)
			fade(recent, tree, show);
	recent->samples_per_second = 0;
	vector_for_each(target, &recent->targets) {
		if (target->link_is_down)
			continue;
		vector_for_each(cpu, &target->cpus) {
			end_cpu_interval(cpu, length, target->idle_is_sampled, show);
			recent->samples_per_second += cpu->samples_per_second;
		}
	}
}

void recent_restart(struct recent *recent, enum profile_key key)
{
	vector_for_each(tree, &recent->trees) {
		stack_tree_free(&tree->growing);
		stack_tree_free(&tree->shown);
		place_weights_free(&tree->places);
	}
	labels_free(&recent->labels);
	recent->labels = (struct labels){.key = key};
}

void recent_free(struct recent *recent)
{
	recent_restart(recent, BY_FUNCTION);
	vector_for_each(target, &recent->targets)
		vector_free(&target->cpus);
	vector_free(&recent->targets);
	vector_free(&recent->trees);
}

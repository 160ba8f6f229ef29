#include "host/analyses/spans/comparison.h"

#include <math.h>

/* A histogram gives a percentile only this closely. */
#define PERCENTILE_ERROR 0.01

static void merge_lengths(struct span_group *sum, const struct span_group *more)
{
	histogram_merge(&sum->lengths, &more->lengths);
	sum->squares += more->squares;
	sum->unpaired += more->unpaired;
}

static struct compared_group *partner_of(struct span_comparison *comparison,
					 const struct span_group *group, size_t key_count)
{
	struct span_group_id id = {.target = group->target->index, .kind = group->kind};

	for (size_t i = 0; i < key_count; i++) {
		id.values[i] = group->values[i];
		if (id.values[i].type == VALUE_TEXT)
			id.values[i].text = intern_text(&comparison->texts, id.values[i].text);
	}
	const struct span_group_id *kept = intern(&comparison->ids, &id, sizeof(id));
	struct compared_group *partner = vector_slot(&comparison->groups, interned_index(kept));

	partner->target = id.target;
	partner->target_name = intern_text(&comparison->texts, group->target->name);
	partner->kind = group->kind;
	partner->values = kept->values;
	return partner;
}

void span_comparison_add(struct span_comparison *comparison, const struct span_summary *summary,
			 bool is_old)
{
	vector_for_each(group, &summary->groups) {
		struct compared_group *partner = partner_of(comparison, group, summary->key_count);

		merge_lengths(is_old ? &partner->old : &partner->new, group);
	}
}

static uint64_t distance_of(const struct compared_group *group)
{
	uint64_t old = group->old.lengths.sum, new = group->new.lengths.sum;

	return MAX(old, new) - MIN(old, new);
}

static int compare_groups(const void *left, const void *right)
{
	const struct compared_group *a = left, *b = right;

	return COMPARE(distance_of(b), distance_of(a))
		       ?: COMPARE(span_group_arrival(a->values), span_group_arrival(b->values));
}

void span_comparison_sort(struct span_comparison *comparison)
{
	vector_sort(&comparison->groups, compare_groups);
}

void span_comparison_free(struct span_comparison *comparison)
{
	vector_for_each(group, &comparison->groups)
		compared_group_free(group);
	vector_free(&comparison->groups);
	interner_free(&comparison->ids);
	interner_free(&comparison->texts);
}

void compared_group_merge(struct compared_group *sum, const struct compared_group *more)
{
	merge_lengths(&sum->old, &more->old);
	merge_lengths(&sum->new, &more->new);
}

static double margin_of_mean(const struct span_group *group)
{
	double count = (double)group->lengths.count, sum = (double)group->lengths.sum;

	if (count < 2)
		return 0;
	double variance = MAX(group->squares - sum * sum / count, 0) / (count - 1);

	return estimate_of_mean(sum / count, sqrt(variance), group->lengths.count).above;
}

/* How many lengths fall below the true percentile is binomial, whatever their distribution. */
static struct estimate estimate_percentile(const struct histogram *lengths, double share)
{
	double reach = margin_of_variance(share * (1 - share) / (double)lengths->count);
	double value = (double)histogram_percentile(lengths, share);
	double low = (double)histogram_percentile(lengths, MAX(share - reach, 0));
	double high = (double)histogram_percentile(lengths, MIN(share + reach, 1));

	return (struct estimate){value, value - low + value * PERCENTILE_ERROR,
				 high - value + value * PERCENTILE_ERROR};
}

static struct estimate estimate_figure(const struct span_group *group, enum span_figure figure)
{
	double margin = 0;

	if (figure == FIGURE_MEAN)
		margin = margin_of_mean(group);
	else if (figure == FIGURE_TOTAL)
		margin = margin_of_mean(group) * (double)group->lengths.count;
	else if (figure != FIGURE_COUNT && figure != FIGURE_MAX)
		return estimate_percentile(&group->lengths, span_figure_shares[figure]);
	return (struct estimate){(double)span_figure(group, figure), margin, margin};
}

bool compared_group_change(const struct compared_group *group, enum span_figure figure,
			   struct change *change)
{
	if (figure >= FIGURE_MEAN && !(group->old.lengths.count && group->new.lengths.count))
		return false;
	*change = change_between(estimate_figure(&group->old, figure),
				 estimate_figure(&group->new, figure));
	return true;
}

void compared_group_free(struct compared_group *group)
{
	histogram_free(&group->old.lengths);
	histogram_free(&group->new.lengths);
}

#include "host/analyses/schedule/activity.h"

void shares_add(struct shares *shares, struct activity activity, uint64_t time)
{
	if (!time)
		return;
	vector_for_each(share, &shares->list) {
		if (share->activity.kind == activity.kind &&
		    share->activity.name == activity.name) {
			share->time += time;
			return;
		}
	}
	vector_push(&shares->list, {activity, time});
}

void shares_merge(struct shares *shares, const struct shares *more)
{
	vector_for_each(share, &more->list)
		shares_add(shares, share->activity, share->time);
}

uint64_t shares_total(const struct shares *shares)
{
	uint64_t total = 0;

	vector_for_each(share, &shares->list)
		total += share->time;
	return total;
}

static int compare_shares(const void *left, const void *right)
{
	return COMPARE(((const struct share *)right)->time, ((const struct share *)left)->time);
}

void shares_sort(struct shares *shares)
{
	vector_sort(&shares->list, compare_shares);
}

void activity_add_name(struct buffer *out, struct activity activity)
{
	if (activity.kind == ACTIVITY_TASK)
		buffer_printf(out, "%s-%d", activity.task->comm, activity.task->tid);
	else
		buffer_add_text(out, activity.name ? activity.name : "unknown");
}

const char *activity_kind_name(enum activity_kind kind)
{
	static const char *const names[] = {"unknown", "idle", "task", "irq", "softirq", "offline"};

	return names[kind];
}

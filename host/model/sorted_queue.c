#include "host/model/sorted_queue.h"

static size_t run_end(const struct queue_entry *entries, size_t start, size_t count)
{
	size_t end = MIN(start + 1, count);

	while (end < count && entries[end - 1].time <= entries[end].time)
		end++;
	return end;
}

/* Merges neighbouring runs, and returns how many are left. */
static size_t merge_pass(const struct queue_entry *from, struct queue_entry *to, size_t count)
{
	size_t runs = 0;

	for (size_t start = 0; start < count; runs++) {
		size_t middle = run_end(from, start, count), end = run_end(from, middle, count);
		const struct queue_entry *left = from + start, *right = from + middle;

		while (left < from + middle && right < from + end)
			*to++ = right->time < left->time ? *right++ : *left++;
		to = mempcpy(to, left, (size_t)(from + middle - left) * sizeof(*to));
		to = mempcpy(to, right, (size_t)(from + end - right) * sizeof(*to));
		start = end;
	}
	return runs;
}

static void sort_from(struct sorted_queue *queue, size_t start)
{
	struct queue_entry *home = queue->entries.items + start;
	size_t count = queue->entries.count - start;

	if (run_end(home, 0, count) == count)
		return;
	vector_reserve(&queue->spare, count);
	while (merge_pass(home, queue->spare.items, count) > 1) {
		if (merge_pass(queue->spare.items, home, count) == 1)
			return;
	}
	memcpy(home, queue->spare.items, count * sizeof(*home));
}

void sorted_queue_settle(struct sorted_queue *queue)
{
	struct queue_entry *entries = queue->entries.items;
	uint64_t earliest = UINT64_MAX;

	if (queue->sorted_end == queue->entries.count)
		return;
	for (size_t i = queue->sorted_end; i < queue->entries.count; i++)
		earliest = MIN(earliest, entries[i].time);
	/* Older entries that precede all the new ones stay where they are. */
	while (queue->sorted_end > queue->first && entries[queue->sorted_end - 1].time > earliest)
		queue->sorted_end--;
	sort_from(queue, queue->sorted_end);
	if (queue->first * 2 >= queue->entries.count) {
		queue->entries.count -= queue->first;
		memmove(entries, entries + queue->first, queue->entries.count * sizeof(*entries));
		queue->first = 0;
	}
	queue->sorted_end = queue->entries.count;
}

void sorted_queue_free(struct sorted_queue *queue)
{
	for (size_t i = queue->first; i < queue->entries.count; i++)
		block_drop(queue->entries.items[i].block);
	vector_free(&queue->entries);
	vector_free(&queue->spare);
}

#include "host/images/ranges.h"

void ranges_add(range_table *ranges, uint64_t start, uint64_t end, uint64_t value)
{
	if (start < end)
		vector_push(ranges, (struct range){.start = start, .end = end, .value = value});
}

static int compare_ranges(const void *left, const void *right)
{
	const struct range *a = left, *b = right;

	return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->value, b->value);
}

void ranges_sort(range_table *ranges)
{
	uint64_t reach = 0;

	vector_sort(ranges, compare_ranges);
	vector_for_each(range, ranges) {
		reach = MAX(reach, range->end);
		range->reach = reach;
	}
}

const struct range *ranges_before(const range_table *ranges, uint64_t address)
{
	size_t low = 0, high = ranges->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (ranges->items[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? &ranges->items[low - 1] : NULL;
}

const struct range *ranges_find(const range_table *ranges, uint64_t address)
{
	const struct range *range = ranges_before(ranges, address);

	if (!range || range->reach <= address)
		return NULL;
	while (range->end <= address)
		range--;
	return range;
}

const struct range *ranges_find_highest(const range_table *ranges, uint64_t address)
{
	const struct range *best = ranges_find(ranges, address);

	for (const struct range *range = best;
	     range && range > ranges->items && (--range)->reach > address;)
		if (range->end > address && range->value > best->value)
			best = range;
	return best;
}

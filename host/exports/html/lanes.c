#include "host/exports/html/lanes.h"

enum {
	MAX_SLICES = 400000,
	STEPS_PER_RESOLUTION = 16,
	FULLY_BUSY = 32
};

struct slice {
	uint64_t from, to, busy;
	uint64_t longest; /* of the runs in it, which was `who`'s */
	uint32_t who;
	bool merged;
};

struct lane {
	const struct target *target;
	int cpu;
	uint64_t additions;
	VECTOR(struct slice) slices;
};

static bool merge(struct slice *last, const struct slice *next, uint64_t resolution)
{
	bool continues =
		last->who == next->who && last->to == next->from && !last->merged && !next->merged;

	if (!continues && next->to - last->from > resolution)
		return false;
	last->to = next->to;
	last->busy += next->busy;
	last->merged = !continues;
	if (next->longest > last->longest)
		last->who = next->who;
	last->longest = continues ? last->busy : MAX(last->longest, next->longest);
	return true;
}

static void coarsen(struct lanes *lanes)
{
	lanes->resolution = MAX(lanes->resolution * 2, MICROSECOND);
	lanes->slice_count = 0;
	vector_for_each(each, &lanes->all) {
		struct lane *lane = *each;
		size_t kept = 1;

		for (size_t i = 1; i < lane->slices.count; i++) {
			if (!merge(&lane->slices.items[kept - 1], &lane->slices.items[i],
				   lanes->resolution))
				lane->slices.items[kept++] = lane->slices.items[i];
		}
		lanes->slice_count += lane->slices.count = kept;
	}
}

void lanes_add(struct lanes *lanes, const struct target *target, int cpu, uint64_t from,
	       uint64_t to, uint32_t who)
{
	uint64_t key = (uint64_t)target->index << 32 | (uint32_t)cpu;
	struct lane *lane = map_get(&lanes->by_cpu, key);

	if (!lane) {
		lane = NEW(struct lane);
		*lane = (struct lane){.target = target, .cpu = cpu};
		map_put(&lanes->by_cpu, key, lane);
		vector_push(&lanes->all, lane);
	}
	if (lane->slices.count)
		from = MAX(from, vector_last(&lane->slices).to);
	to = MAX(from, to);
	struct slice slice = {from, to, to - from, to - from, .who = who};

	lane->additions++;
	if (lane->slices.count && merge(&vector_last(&lane->slices), &slice, lanes->resolution))
		return;
	vector_push(&lane->slices, slice);
	if (++lanes->slice_count <= MAX_SLICES)
		return;
	/* Leaves room, so that the cost of coarsening is spread over many additions. */
	while (lanes->slice_count > MAX_SLICES * 3 / 4 && lanes->resolution < UINT64_MAX / 2)
		coarsen(lanes);
}

static void write_slices(const struct lane *lane, uint64_t step, struct payload *payload)
{
	uint64_t end = 0;

	vector_for_each(slice, &lane->slices) {
		uint64_t from = (MAX(slice->from, payload->origin) - payload->origin) / step;
		uint64_t to = (MAX(slice->to, payload->origin) - payload->origin) / step;
		double share = (double)slice->busy / (double)MAX(slice->to - slice->from, 1);

		varint_add(&payload->numbers, from - end);
		varint_add(&payload->numbers, to - from);
		varint_add(&payload->numbers, slice->who);
		/* 0 is one unbroken run. */
		varint_add(&payload->numbers,
			   slice->merged ? 1 + (uint64_t)(share * FULLY_BUSY + 0.5) : 0);
		end = to;
	}
}

void lanes_write(const struct lanes *lanes, const struct target *target, struct payload *payload)
{
	uint64_t step = MAX(lanes->resolution / STEPS_PER_RESOLUTION, 1);

	vector_for_each(each, &lanes->all) {
		const struct lane *lane = *each;

		if (lane->target != target)
			continue;
		json_open_object(&payload->json, NULL);
		json_signed(&payload->json, "cpu", lane->cpu);
		json_unsigned(&payload->json, "count", lane->slices.count);
		json_unsigned(&payload->json, "additions", lane->additions);
		json_unsigned(&payload->json, "step", step);
		json_close_object(&payload->json);
		write_slices(lane, step, payload);
	}
}

void lanes_free(struct lanes *lanes)
{
	vector_for_each(lane, &lanes->all)
		vector_free(&(*lane)->slices);
	vector_free(&lanes->all);
	map_free(&lanes->by_cpu, free);
}

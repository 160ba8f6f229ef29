#include "host/model/state.h"

/* The index of the first mapping that ends after the address. */
static size_t first_ending_after(const struct address_space *space, uint64_t address)
{
	size_t low = 0, high = space->mappings.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (space->mappings.items[middle].end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const struct mapping *address_space_find(const struct address_space *space, uint64_t address)
{
	if (!space)
		return NULL;
	size_t at = first_ending_after(space, address);

	return at < space->mappings.count && space->mappings.items[at].start <= address
		       ? &space->mappings.items[at]
		       : NULL;
}

struct address_space *spaces_get(struct target *target, int pid)
{
	struct target_state *state = target->state;
	struct address_space *space = map_get(&state->tasks.spaces, (uint32_t)pid);

	if (!space) {
		space = arena_allocate(&state->model->arena, sizeof(*space));
		space->pid = pid;
		space->generation = ++state->model->generation;
		map_put(&state->tasks.spaces, (uint32_t)pid, space);
	}
	return space;
}

void spaces_map(struct target *target, struct address_space *space, struct mapping mapping)
{
	if (mapping.end <= mapping.start)
		return;
	vector_reserve(&space->mappings, space->mappings.count + 2);
	struct mapping *all = space->mappings.items, pieces[3];
	size_t first = first_ending_after(space, mapping.start), last = first, count = 0;

	while (last < space->mappings.count && all[last].start < mapping.end)
		last++;
	/* What sticks out on either side of the new mapping stays. */
	if (first < last && all[first].start < mapping.start) {
		pieces[count] = all[first];
		pieces[count++].end = mapping.start;
	}
	pieces[count++] = mapping;
	if (first < last && all[last - 1].end > mapping.end) {
		pieces[count] = all[last - 1];
		pieces[count].offset += mapping.end - pieces[count].start;
		pieces[count++].start = mapping.end;
	}
	memmove(all + first + count, all + last, (space->mappings.count - last) * sizeof(*all));
	memcpy(all + first, pieces, count * sizeof(*all));
	space->mappings.count += count - (last - first);
	space->generation = ++target->state->model->generation;
}

void spaces_reset(struct target *target, int pid, int parent_pid)
{
	struct address_space *space = spaces_get(target, pid);
	const struct address_space *parent =
		parent_pid < 0 ? NULL : map_get(&target->state->tasks.spaces, (uint32_t)parent_pid);

	if (parent == space)
		return;
	space->mappings.count = 0;
	space->generation = ++target->state->model->generation;
	if (parent) {
		vector_for_each(mapping, &parent->mappings)
			vector_push(&space->mappings, *mapping);
	}
}

void spaces_free(struct target *target)
{
	struct target_state *state = target->state;

	map_for_each(slot, &state->tasks.spaces)
		vector_free(&((struct address_space *)slot->value)->mappings);
	map_free(&state->tasks.spaces, NULL);
	vector_free(&target->kernel_space.mappings);
}

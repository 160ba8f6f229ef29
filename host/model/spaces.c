#include <xxhash.h>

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
	map_free(&state->files.by_key, NULL);
	map_free(&state->files.identities, free);
	interner_free(&state->files.keys);
}

static uint64_t identity_key(struct bytes path, uint64_t device, uint64_t inode)
{
	const uint64_t numbers[] = {device, inode};

	return device || inode ? XXH3_64bits(numbers, sizeof(numbers))
			       : XXH3_64bits(path.data, path.size);
}

void files_identify(struct target *target, const tw_MappedFile *about, struct bytes path)
{
	free(map_put(&target->state->files.identities,
		     identity_key(path, about->device, about->inode),
		     duplicate(&about->identity, sizeof(about->identity))));
}

static tw_FileIdentity identity_of(const struct mapped_files *files, struct bytes path,
				   uint64_t device, uint64_t inode, struct bytes build_id)
{
	tw_FileIdentity identity = {0};

	if (build_id.size) {
		identity.build_id.size =
			(pb_size_t)MIN(build_id.size, sizeof(identity.build_id.bytes));
		memcpy(identity.build_id.bytes, build_id.data, identity.build_id.size);
		return identity;
	}
	const tw_FileIdentity *known =
		map_get(&files->identities, identity_key(path, device, inode));

	if (!known)
		known = map_get(&files->identities, identity_key(path, 0, 0));
	return known ? *known : identity;
}

const struct mapped_file *files_find(struct target *target, struct bytes path, uint64_t device,
				     uint64_t inode, struct bytes build_id)
{
	struct model *model = target->state->model;
	struct mapped_files *files = &target->state->files;
	tw_FileIdentity identity = identity_of(files, path, device, inode, build_id);
	AUTO(buffer_free) struct buffer description = {0};

	buffer_add(&description, path.data, path.size);
	buffer_add_char(&description, '\0');
	buffer_add(&description, identity.build_id.bytes, identity.build_id.size);
	buffer_add(&description, &identity.code_hash, sizeof(identity.code_hash));
	const char *key = intern(&files->keys, description.data, description.size);
	struct mapped_file *file = map_get(&files->by_key, (uintptr_t)key);

	if (!file) {
		file = arena_allocate(&model->arena, sizeof(*file));
		*file = (struct mapped_file){model->file_count++, key, identity};
		map_put(&files->by_key, (uintptr_t)key, file);
	}
	return file;
}

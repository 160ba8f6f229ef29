#include "host/model/mapped_files.h"

#include <xxhash.h>

#include "host/model/target_state.h"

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

void files_free(struct target *target)
{
	struct mapped_files *files = &target->state->files;

	map_free(&files->by_key, NULL);
	map_free(&files->identities, free);
	interner_free(&files->keys);
}

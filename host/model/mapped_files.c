#include "host/model/mapped_files.h"

#include <xxhash.h>

#include "host/model/target_state.h"

/* A library inside a zip file. */
struct member {
	const struct mapped_file *file;
	const struct member *older; /* of the same archive */
};

static uint64_t identity_key(struct bytes path, uint64_t device, uint64_t inode)
{
	const uint64_t numbers[] = {device, inode};

	return device || inode ? XXH3_64bits(numbers, sizeof(numbers))
			       : XXH3_64bits(path.data, path.size);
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

static const struct mapped_file *intern_file(struct target *target, struct bytes path,
					     tw_FileIdentity identity, uint64_t archive_offset)
{
	struct model *model = target->state->model;
	struct mapped_files *files = &target->state->files;
	AUTO(buffer_free) struct buffer description = {0};

	buffer_add(&description, path.data, path.size);
	buffer_add_char(&description, '\0');
	buffer_add(&description, identity.build_id.bytes, identity.build_id.size);
	buffer_add(&description, &identity.code_hash, sizeof(identity.code_hash));
	buffer_add(&description, &archive_offset, sizeof(archive_offset));
	const char *key = intern(&files->keys, description.data, description.size);
	struct mapped_file *file = map_get(&files->by_key, (uintptr_t)key);

	if (!file) {
		file = arena_allocate(&model->arena, sizeof(*file));
		*file = (struct mapped_file){model->file_count++, key, identity, archive_offset};
		map_put(&files->by_key, (uintptr_t)key, file);
	}
	return file;
}

void files_identify(struct target *target, const tw_MappedFile *about, struct bytes path)
{
	struct mapped_files *files = &target->state->files;
	uint64_t key = identity_key(path, about->device, about->inode);

	if (!about->archive_offset) {
		free(map_put(&files->identities, key,
			     duplicate(&about->identity, sizeof(about->identity))));
		map_remove(&files->members, key); /* its inode was used again */
		return;
	}
	struct member *member = arena_allocate(&target->state->model->arena, sizeof(*member));

	member->file = intern_file(target, path, about->identity, about->archive_offset);
	member->older = map_put(&files->members, key, member);
}

const struct mapped_file *files_find(struct target *target, struct bytes path, uint64_t device,
				     uint64_t inode, uint64_t offset, struct bytes build_id)
{
	const struct mapped_files *files = &target->state->files;

	for (const struct member *member =
		     map_get(&files->members, identity_key(path, device, inode));
	     member; member = member->older)
		if (offset - member->file->archive_offset < member->file->identity.size)
			return member->file;
	return intern_file(target, path, identity_of(files, path, device, inode, build_id), 0);
}

void files_free(struct target *target)
{
	struct mapped_files *files = &target->state->files;

	map_free(&files->by_key, NULL);
	map_free(&files->identities, free);
	map_free(&files->members, NULL);
	interner_free(&files->keys);
}

#include "host/capture/announced_files.h"

#include <xxhash.h>

#include "host/base/memory.h"

enum {
	MAX_MAPPED_FILES = 1 << 20
};

static uint64_t identity_key(const tw_FileIdentity *identity)
{
	return XXH3_64bits_withSeed(identity->build_id.bytes, identity->build_id.size,
				    identity->code_hash);
}

const tw_MappedFile *announced_files_find(const struct announced_files *files,
					  const tw_FileIdentity *identity)
{
	return map_get(&files->by_identity, identity_key(identity));
}

void announced_files_add(struct announced_files *files, const tw_MappedFile *file)
{
	if (files->by_identity.count < MAX_MAPPED_FILES)
		free(map_put(&files->by_identity, identity_key(&file->identity),
			     duplicate(file, sizeof(*file))));
}

void announced_files_free(struct announced_files *files)
{
	map_free(&files->by_identity, free);
}

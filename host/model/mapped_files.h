/* Gives each distinct file that a target's processes map one entry, with its identity. */
#pragma once

#include "host/model/target.h"

struct mapped_files {
	struct interner keys;
	struct map by_key, identities;
	struct map members; /* the newest, by their archive */
};

void files_identify(struct target *target, const tw_MappedFile *about, struct bytes path);
/* build_id is what the map itself says, and may be empty. */
const struct mapped_file *files_find(struct target *target, struct bytes path, uint64_t device,
				     uint64_t inode, uint64_t offset, struct bytes build_id);
void files_free(struct target *target);

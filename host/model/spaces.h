#pragma once

#include "host/base/map.h"
#include "host/model/target.h"

/* What processes have mapped. */

struct mapped_files {
	struct interner keys;
	struct map by_key, identities;
};

/* spaces.c */
struct address_space *spaces_get(struct target *target, int pid);
void spaces_map(struct target *target, struct address_space *space, struct mapping mapping);
/* Replaces a process's mappings with its parent's or, for a parent of -1, with none. */
void spaces_reset(struct target *target, int pid, int parent_pid);
void spaces_free(struct target *target);

/* mapped_files.c */
void files_identify(struct target *target, const tw_MappedFile *about, struct bytes path);
/* build_id is what the map itself says, and may be empty. */
const struct mapped_file *files_find(struct target *target, struct bytes path, uint64_t device,
				     uint64_t inode, struct bytes build_id);
void files_free(struct target *target);

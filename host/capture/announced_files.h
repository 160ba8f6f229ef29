/* The programs and libraries that an agent has seen mapped, and so can be asked for. */
#pragma once

#include "common/wire.pb.h"
#include "host/base/map.h"

struct announced_files {
	struct map by_identity; /* of tw_MappedFile */
};

void announced_files_add(struct announced_files *files, const tw_MappedFile *file);
/* The latest with that build-id or code. NULL if the target announced none. */
const tw_MappedFile *announced_files_find(const struct announced_files *files,
					  const tw_FileIdentity *identity);
void announced_files_free(struct announced_files *files);

/* Follows what each process has mapped. An address space that is retained never changes. */
#pragma once

#include "host/model/target.h"

/* Valid until the process's next change. */
const struct address_space *spaces_get(struct target *target, int pid);
void spaces_map(struct target *target, int pid, struct mapping mapping);
void spaces_map_kernel(struct target *target, struct mapping mapping);
/* Replaces a process's mappings with its parent's or, for a parent of -1, with none. */
void spaces_reset(struct target *target, int pid, int parent_pid, uint64_t time);
/* Starts a new generation, so that what was worked out for its addresses is worked out again. */
void spaces_renew(struct target *target, int pid);
void spaces_free(struct target *target);

/* Where a recording says that the kernel and its modules lay, and whether given symbols agree. */
#pragma once

#include <libelf.h>

#include "host/model/target.h"

/* The name of a symbol whose address a perf.data file gives. NULL if it gives none. */
const char *kernel_anchor(const struct target *target, uint64_t *address);
/* True if the recording says where the kernel ends, and this one, moved by `bias`, does not. */
bool vmlinux_ends_elsewhere(Elf *vmlinux, uint64_t bias, const struct target *target);

bool is_module_mapping(const struct mapping *mapping);
/* The caller frees it. */
char *module_name_of(const struct mapping *mapping);

/* Why the symbols cannot be of the recorded boot, for the caller to free; else NULL. */
char *kallsyms_contradiction(struct kallsyms *kallsyms, const struct target *target);
/*
 * Modules move from boot to boot even if the kernel does not. NULL if each is at its recorded
 * place; else a copy that names only the modules that are. `moved` counts those that it has
 * elsewhere.
 */
struct kallsyms *kallsyms_without_moved_modules(struct kallsyms *kallsyms,
						const struct target *target, size_t *moved);

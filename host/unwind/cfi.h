/* Translates DWARF's call frame information into rules. */
#pragma once

#include "host/unwind/arch.h"

/* The rule that .eh_frame or .debug_frame (or NULL) gives. Its expressions go into the arena. */
bool cfi_rule(Dwarf_CFI *cfi, const struct arch *arch, uint64_t address, struct arena *arena,
	      struct rule *rule);

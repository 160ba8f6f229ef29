/* Translates 32-bit ARM's exception index into rules. */
#pragma once

#include "host/images/elf/elf_file.h"
#include "host/unwind/rule.h"

/*
 * The rule that ARM's exception index gives. It holds where a function makes calls, but not in its
 * prologue or epilogue. False also for "cannot unwind", which is how plain C code is marked.
 */
bool exidx_rule(const struct elf_file *binary, uint64_t address, struct rule *rule);
/* The same from an entry's unwinding instructions. */
bool exidx_translate(struct bytes instructions, struct rule *rule);

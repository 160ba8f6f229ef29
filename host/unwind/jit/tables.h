/* Reads the unwind tables that a runtime logs with a generated function. */
#pragma once

#include "host/images/jit_process.h"
#include "host/unwind/arch.h"

/* The rule at an offset in the function. Its expressions go into the arena. */
bool jit_table_rule(const struct target *target, const struct arch *arch,
		    const struct jit_function *function, uint64_t offset, struct arena *arena,
		    struct rule *rule);

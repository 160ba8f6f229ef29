/* Unwinds the copies of one small function through which `python -X perf` calls each function. */
#pragma once

#include "host/images/jit_process.h"
#include "host/unwind/arch.h"

/* False for other code, and for a trampoline of an unknown kind. */
bool python_trampoline_rule(const struct arch *arch, const struct jit_function *function,
			    uint64_t offset, struct rule *rule);

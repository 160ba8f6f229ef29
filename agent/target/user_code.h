#pragma once

/*
 * Where the traced processes have code, for the stack filter. They share one set: that needs no
 * order among the CPUs' records of maps, forks and execs, and keeps only a few more pointers.
 */

#include "common/stack_filter.h"

void user_code_add(uint64_t start, uint64_t end);
/* For a thread of the target. Valid until user_code_prune. */
struct stack_filter user_code_filter(uint64_t stack_pointer, bool is_32_bit, const char *machine);
/* Forgets ended processes once there are many. Call when all samples so far have been read. */
void user_code_prune(void);
void user_code_forget(void);

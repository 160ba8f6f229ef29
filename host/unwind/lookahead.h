/*
 * Finds a rule without tables, by following the code from an address to the function's return, or
 * from the function's start to the address, and noting what that does to the stack.
 */
#pragma once

#include "host/unwind/arch.h"

bool lookahead_rule(const struct arch *arch, const struct code *code, struct rule *rule);
/* Where a system call loses the frame pointer, has a frame of fixed size do without it. */
void lookahead_spare_frame_pointer(const struct arch *arch, const struct code *code,
				   struct rule *rule);
/* Whether the code cannot be part of the routine at `start`, which is odd for Thumb. */
bool lookahead_rules_out(const struct arch *arch, const struct code *code, uint64_t start);
/* Whether this return address is that of a new thread's first call. */
bool lookahead_ends_thread(const struct arch *arch, const struct code *code);

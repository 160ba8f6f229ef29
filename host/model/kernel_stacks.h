/* Gives perf's samples the kernel stacks that ftrace took of the same events. */
#pragma once

/*
 * On 32-bit ARM and MIPS, perf cannot walk the kernel's stack from a tracepoint, but ftrace can.
 * The agent then records the event once more, with its stack, in a KERNEL_STACKS buffer. Each such
 * stack waits here for the sample that follows it.
 */

#include "host/model/record.h"

/* Takes an event of that buffer, or the stack that follows one. */
void kernel_stacks_add(const struct record *record);
/* Replaces the kernel's part of the call chain, if a stack waits for this record. */
void kernel_stacks_join(const struct record *record, struct raw_stack *stack);
void kernel_stacks_free(struct target *target);

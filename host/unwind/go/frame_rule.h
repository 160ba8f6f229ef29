/* Makes unwind rules for Go code from the frame sizes that its runtime uses. */
#pragma once

#include "host/images/go/functions.h"
#include "host/unwind/arch.h"

/* False for other code. Where Go may have switched stacks, the rule is RULE_NONE. */
bool go_frame_rule(const struct arch *arch, const struct code *code, struct rule *rule);

/* As its prologue leaves it. */
int32_t go_first_frame_size(const struct go_table *table, const struct go_function *function);
/* The rule for a frame of this size, on whichever stack it lies. */
void go_sized_rule(const struct arch *arch, const struct go_table *table,
		   const struct go_function *function, int32_t size, struct rule *rule);

/* Whether nothing called this function, or what did has gone on without it. */
bool go_is_root(const struct go_function *function, bool interrupted);
/* Of what newstack calls: whether it gives the thread to another goroutine, as mcall does. */
bool go_is_preemption(const struct go_function *function);
/* Whether the runtime makes this function return to a place that did not call it. */
bool go_is_injected(const struct go_function *function);

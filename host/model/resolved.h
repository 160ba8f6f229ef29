/* Keeps the named frames and stacks that a resolved recording stores. */
#pragma once

#include "host/model/record.h"

void resolved_add_frame(struct target *target, const tw_ResolvedFrame *about, struct bytes data);
void resolved_add_stack(struct target *target, const tw_ResolvedStack *about, struct bytes data);
/* NULL unless the call chain refers to a resolved stack. */
const struct resolved_stack *resolved_find(const struct target *target, struct bytes callchain,
					   uint64_t marker);

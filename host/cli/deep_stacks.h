/* Says during a recording, while it can still be made again, that its dumps are cutting stacks. */
#pragma once

#include "host/model/record.h"

/* All zero has seen nothing. */
struct deep_stacks {
	uint64_t dumps, cut;
	bool told;
};

void deep_stacks_note(struct deep_stacks *stacks, const struct record *record);

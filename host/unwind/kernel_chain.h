/* Names the addresses of the kernel's own stack walk, and judges whether it found every caller. */
#pragma once

#include "host/images/images.h"
#include "host/model/record.h"

enum kernel_walk {
	KERNEL_WALK_WHOLE,
	KERNEL_WALK_SKIPS_CALLER, /* the first function's */
	KERNEL_WALK_STOPS_SHORT,
};

/* Set `images` and zero the rest. */
struct kernel_chain {
	struct images *images;
	VECTOR(struct inline_chain) places; /* of the last walk read, innermost first */
	VECTOR(uint8_t) starts;		    /* where each event's walks begin, by its index */
	const struct kallsyms *searched;    /* the symbols that the next member is about */
	bool lacks_arm_tables;
};

enum kernel_walk kernel_chain_read(struct kernel_chain *chain, const struct record *record,
				   struct cursor addresses);
void kernel_chain_free(struct kernel_chain *chain);

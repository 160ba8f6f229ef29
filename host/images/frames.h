/* Makes and numbers the frames that stacks consist of. */
#pragma once

#include "host/images/image.h"

/* Makes the frames of one timeline, and numbers them and their functions. All zero is empty. */
struct frame_table {
	struct arena arena;
	struct interner texts, functions;
	uint32_t count;
};

/* The copy has its ids. The module's name is copied; the others must outlive the table. */
const struct stack_frame *frame_table_add(struct frame_table *table, struct stack_frame frame);
/*
 * The frames at one address. `base` gives all that the location does not, and a function that it
 * names stands for the location's outermost one. The location may be NULL.
 */
struct inline_chain *frame_table_chain(struct frame_table *table, struct stack_frame base,
				       const struct location *location);
void frame_table_free(struct frame_table *table);

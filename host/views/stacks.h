/* A whole stack, as `report` shows it, for the views that print a few. */
#pragma once

#include "host/base/buffer.h"
#include "host/unwind/stack.h"

/* Each frame begins a line, and the last line is left open. */
void stack_add_text(struct buffer *out, struct stack stack, bool colour);
/* The members "stack" and "stack_end". */
void stack_add_json(struct buffer *out, struct stack stack);

/* Reduces a stack to its Python functions, as `python -X perf` names them. */
#pragma once

#include "host/unwind/naming.h"

/* All zero is empty. */
struct python_view {
	VECTOR(const struct stack_frame *) by_function; /* what each trampoline is shown as */
	struct arena arena;
	bool is_wanted, found_any;
};

/* Replaces the namer's frames. False if `limit`, unless 0, cut them short. */
bool python_view_apply(struct python_view *view, struct namer *namer, size_t limit);
/* Tells on stderr if no stack had a Python frame. */
void python_view_summarize(const struct python_view *view);
void python_view_free(struct python_view *view);

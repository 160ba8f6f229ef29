/* Reads from a task's stack what it waited for, and in which of the program's functions. */
#pragma once

#include "host/analyses/analysis.h"

enum wait_class {
	WAIT_OTHER,
	WAIT_LOCK,
	WAIT_IO,
	WAIT_TIME,
	WAIT_WORK, /* a kernel thread has nothing to do */
};

/* One for each distinct stack. */
struct place {
	struct stack stack;
	const struct stack_frame *frame; /* the innermost that is the program's own; or NULL */
	const char *object;		 /* "mutex", "pipe" and so on; NULL: not known */
	const char *phrase;		 /* the same in a sentence: "a mutex" */
	enum wait_class class;
};

/* All zero is ready. */
struct places {
	VECTOR(struct place *) by_stack;
	struct map by_bytes; /* from a hash of what the kernel saved */
};

/* NULL for a record without a stack. It lives until places_free. */
const struct place *places_find(struct places *places, struct analysis *analysis,
				const struct record *record);
void places_free(struct places *places);

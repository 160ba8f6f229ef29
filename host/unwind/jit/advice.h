/* Counts the stacks that generated code leaves nameless, and names the runtime's flag. */
#pragma once

#include "host/unwind/naming.h"

enum runtime {
	RUNTIME_UNKNOWN,
	RUNTIME_JAVA,
	RUNTIME_DOTNET,
	RUNTIME_NODE,
	RUNTIME_PYTHON,
	RUNTIME_COUNT
};

/* All zero is empty. */
struct jit_advice {
	uint64_t total, nameless[RUNTIME_COUNT];
	/* The last answer, as most stacks are of one process. */
	uint64_t generation;
	enum runtime runtime;
};

void jit_advice_count(struct jit_advice *advice, const struct record *record,
		      const struct namer *namer);
void jit_advice_print(const struct jit_advice *advice);

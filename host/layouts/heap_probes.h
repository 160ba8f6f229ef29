/* The probes that follow an allocator where no library can be preloaded. */
#pragma once

#include "common/heap_calls.h"

/* An event is named this, then the function, and for the return then HEAP_PROBE_RETURN. */
#define HEAP_PROBE_PREFIX "heap_"
#define HEAP_PROBE_RETURN "_return"

struct heap_probe {
	const char *name;
	/* Of address, count, size, old_size, protection and flags. A return has `result`. */
	const char *arguments;
	enum heap_function function;
	bool returns_block; /* so it has a stack, and a probe on its return */
};

/* Ends with an all-zero row. The first is in every allocator. */
extern const struct heap_probe heap_probes[];

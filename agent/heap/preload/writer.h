#pragma once

/* Writes a process's calls to a ring of its own. Each function may change errno. */

#include "agent/heap/preload/libc.h"
#include "agent/heap/rings.h"

/* NULL if no agent is recording. */
const struct heap_header *writer_attach(void);
/* These follow writer_attach. An allocation gets its caller's stack. */
void writer_add_allocation(enum heap_function function, const void *address, size_t size);
void writer_add_release(enum heap_function function, const void *address, size_t size);
/* Tells the agent that this program has the library. */
void writer_announce(void);

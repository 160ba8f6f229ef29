/* Finds the installed agent, or heap library, that suits a target's architecture. */
#pragma once

#include "common/error.h"

/* Each takes a machine from machine_with_byte_order, or NULL for this one. The caller frees the
 * path. */
char *agent_find(const char *machine, struct error *error);
char *heap_library_find(const char *machine, struct error *error);

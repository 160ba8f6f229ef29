/* Lists the calls in a kernel function's code, from DWARF's call-site entries. */
#pragma once

#include <elfutils/libdw.h>

#include "host/images/images.h"

struct coded_call {
	uint64_t return_address; /* on the target; of a tail call, the address after the jump */
	const char *callee; /* as the source names it; NULL if it is called through a pointer */
	bool is_tail;
	Dwarf_Die origin;
};

struct coded_calls {
	VECTOR(struct coded_call) calls;
	bool complete;	     /* the compiler left none out */
	bool tails_complete; /* nor any tail call */
};

/* Leaves `found` empty if no DWARF covers the address. */
void coded_calls_read(struct images *images, struct target *target, uint64_t function_address,
		      struct coded_calls *found);

/* What a static callee goes on to call. The kernel traces no function that is declared inline. */
struct onward_call {
	const char *through;
	struct coded_call call;
};

typedef VECTOR(struct onward_call) onward_calls;

/* `units` is a cache that starts empty, and whose values are for unit_functions_free. */
void coded_calls_follow(const struct coded_calls *code, struct map *units, onward_calls *onward);
void unit_functions_free(void *pointer);

/* The symbol may have a compiler's suffix, as in name.isra.0. */
bool coded_call_reaches(const struct coded_call *call, const char *symbol);

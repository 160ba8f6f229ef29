/* Finds the direct calls in a Go program's code. */
#pragma once

#include "host/images/go/functions.h"
#include "host/unwind/arch.h"

/* Addresses are the image's own. */
struct go_program {
	const struct arch *arch; /* x86_64, arm64 or s390x */
	struct image *image;
	const struct go_table *table;
};

/* Unrolled loops that copy or clear memory, which callers enter in the middle. */
static inline bool go_is_duff(const struct go_function *function)
{
	return starts_with(function->name, "runtime.duff");
}

/* The function that the instruction before a return address calls by name. */
bool go_called_before(const struct go_program *program, uint64_t return_address,
		      struct go_function *callee);

/* Each condition that is 0 or NULL holds for all calls. */
struct go_call_query {
	uint64_t callee; /* where it starts */
	const struct go_function *caller;
	const struct go_function *closure; /* it is written on the line of the call */
};

/* How many calls fit, up to 2. Gives the return address of one. Slow without a caller. */
unsigned go_find_calls(const struct go_program *program, const struct go_call_query *query,
		       uint64_t *return_address);

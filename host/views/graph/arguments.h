/* Shows a traced function's arguments, named and typed from the kernel's BTF. */
#pragma once

#include "host/analyses/calls/calls.h"

/* Each function's parameters, read on first use. All zero is empty. */
struct prototypes {
	VECTOR(struct target_prototypes *) targets;
	VECTOR(struct prototype *) by_function;
};

/*
 * Adds the recorded registers as `name=value, ...` or as the members of a JSON object. Without a
 * prototype they are all given, as arg1 and so on.
 */
void arguments_add(struct prototypes *prototypes, const struct call_function *function,
		   struct bytes registers, bool json, struct buffer *out);
void prototypes_free(struct prototypes *prototypes);

/* The numbers of system calls, errors, signals and flags, as each architecture has them. */
#pragma once

#include <stddef.h>

#include "host/layouts/architectures.h"

struct constant {
	const char *name;
	uint32_t value;
};

/* In the order of their values. */
struct constants {
	const struct constant *items;
	size_t count;
};

/* A group of constants.txt, such as "errno". Empty if the architecture or the group is unknown. */
struct constants constants_of(const struct architecture *architecture, const char *name);
/* NULL if no constant has the value. */
const char *constant_name(struct constants constants, uint64_t value);
/* NULL if none has the name. */
const struct constant *constant_named(struct constants constants, const char *name);

/* Such as "openat". NULL for a number that the architecture has no call for. */
const char *syscall_name(const struct architecture *architecture, uint64_t number);

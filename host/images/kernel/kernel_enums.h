/* Lets event text use the enum names in the vmlinux that the user gave. */
#pragma once

#include "host/images/images.h"

struct kernel_enums;

/*
 * The vmlinux serves each target that has no BTF of its own and whose kernel this is. It may be
 * NULL. Free the result, which may be NULL, after the last event is printed.
 */
struct kernel_enums *kernel_enums_attach(struct images *images, const char *vmlinux,
					 struct target *const *targets, size_t count);
void kernel_enums_free(struct kernel_enums *enums);

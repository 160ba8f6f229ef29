/* The enum values and types that print formats name without defining, from the kernel's BTF. */
#pragma once

#include "host/base/map.h"
#include "host/decode/format.h"

/* All zero is empty. */
struct kernel_types {
	struct bytes raw_btf;
	struct btf *btf;	/* parsed on first use */
	struct map enumerators; /* by the hash of the name */
	struct arena arena;
	enum_finder *find_enum;
	void *finder_context;
};

void kernel_types_set_btf(struct kernel_types *types, struct bytes btf);
bool kernel_types_enum(struct kernel_types *types, const char *name, int64_t *value);
/* 0 if not known. */
uint64_t kernel_types_struct_size(struct kernel_types *types, const char *name);
/* False unless the name is a typedef of an integer or an enum. */
bool kernel_types_integer(struct kernel_types *types, const char *name, unsigned *size,
			  bool *is_signed);
void kernel_types_free(struct kernel_types *types);

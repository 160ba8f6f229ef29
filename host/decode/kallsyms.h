/* Names kernel addresses from a copy of the target's /proc/kallsyms. */
#pragma once

#include "common/cursor.h"

/* The text is parsed on first use; lookups are thread-safe. */
struct kallsyms;

struct kernel_symbol {
	const char *name;
	const char *module; /* NULL in the kernel proper */
	uint64_t address, size;
};

/* Copies the text. Either function below takes NULL for a target without symbols. */
struct kallsyms *kallsyms_new(struct bytes text);
bool kallsyms_at(struct kallsyms *kallsyms, uint64_t address, struct kernel_symbol *symbol);
bool kallsyms_named(struct kallsyms *kallsyms, const char *name, struct kernel_symbol *symbol);
/* Steps through the code symbols by address, from an `at` of 0. */
bool kallsyms_next_code(struct kallsyms *kallsyms, size_t *at, struct kernel_symbol *symbol);
/* The address of the only symbol with this name, module (or NULL) and, if need be, size; or 0. */
uint64_t kallsyms_only_match(struct kallsyms *kallsyms, const char *name, const char *module,
			     uint64_t size);
/* Where a module's first function is; 0 if it has none. */
uint64_t kallsyms_module_start(struct kallsyms *kallsyms, const char *module);
/* True if it has each symbol of `part`, at the same address. */
bool kallsyms_includes(struct kallsyms *kallsyms, struct kallsyms *part);
/* A copy in which other modules' addresses have no names. */
struct kallsyms *kallsyms_with_modules(struct kallsyms *kallsyms, const char *const *modules,
				       size_t count);
/* All addresses are zero, as kptr_restrict makes them. */
bool kallsyms_hidden(struct kallsyms *kallsyms);
/* No line of the text is a symbol. */
bool kallsyms_lists_nothing(struct kallsyms *kallsyms);
void kallsyms_free(struct kallsyms *kallsyms);

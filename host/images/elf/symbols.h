/* The function symbols of an ELF file, by address and by name. */
#pragma once

#include "host/images/elf/elf_file.h"
#include "host/images/ranges.h"

struct symbol {
	const char *name; /* as in the file: mangled, and perhaps with @VERSION */
	const char *file; /* the source of a local symbol, if the table says */
	uint64_t address, size;
	uint64_t section_end;
	bool global, weak;
	bool label; /* it has no type, and may lie in the middle of a function */
	bool stub;  /* in the PLT: it only leads to the function of this name */
	bool thumb;
	bool indirect;	  /* an IFUNC: this code only picks the implementation */
	bool old_version; /* kept for programs that were linked against an older library */
	bool exported;	  /* from .dynsym, which says nothing about the code between its symbols */
};

/* The code symbols of one image, from all its files. All zero is empty. */
struct symbols {
	VECTOR(struct symbol) all;
	range_table by_address; /* made at the first lookup */
};

/* The Elf must outlive the table. */
void symbols_add(struct symbols *symbols, Elf *elf);
/* For a file without section headers. */
void symbols_add_dynamic(struct symbols *symbols, const struct elf_file *file);
void symbols_add_stubs(struct symbols *symbols, const struct elf_file *file);
/* Among aliases, the one that a programmer would call. */
const struct symbol *symbols_at(struct symbols *symbols, uint64_t address);
/* Of identical functions that were merged into one, the one with this name, or else `symbol`. */
const struct symbol *symbols_twin(const struct symbols *symbols, const struct symbol *symbol,
				  const char *name);
/* The nearest symbol at or before the address, even if it ends earlier. */
const struct symbol *symbols_before(struct symbols *symbols, uint64_t address);
/* NULL unless exactly one address has this name. */
const struct symbol *symbols_named(const struct symbols *symbols, const char *name);
void symbols_free(struct symbols *symbols);

/* Without its version, and demangled if it is C++ or Rust. The caller frees it. */
char *readable_name(const char *name, bool with_parameters);

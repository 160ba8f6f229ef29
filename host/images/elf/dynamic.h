/* Reads what the loader reads of a file, which is all there is once its section headers are gone.
 */
#pragma once

#include "host/images/elf/elf_file.h"

/* For gelf_getdyn. NULL for a static program or a debug file. */
Elf_Data *dynamic_entries(const struct elf_file *file);
/* That of the first entry with this tag, or 0. */
uint64_t dynamic_value(Elf_Data *entries, int64_t tag);
/* The string at an offset into DT_STRTAB, or NULL. */
const char *dynamic_text(const struct elf_file *file, Elf_Data *entries, uint64_t offset);

/* For gelf_getsym and gelf_getversym. Each may be NULL. */
struct dynamic_symbols {
	Elf_Data *table, *versions;
};

struct dynamic_symbols dynamic_symbols(const struct elf_file *file, Elf_Data *entries);

/* Finds where functions start and end without symbols: .eh_frame has an entry for each. */
#pragma once

#include "host/images/elf/elf_file.h"
#include "host/images/ranges.h"

/* Adds a range for each function, and sorts them. */
void function_bounds_read(const struct elf_file *binary, range_table *bounds);

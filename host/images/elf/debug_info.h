/* Finds the source line and the inlined functions at an address, in DWARF. */
#pragma once

#include <elfutils/libdw.h>

#include "host/base/memory.h"
#include "host/model/definition.h"

/* One level of an inline chain. */
struct source_place {
	const char *function; /* mangled; NULL if not known */
	const char *file;
	unsigned line;
	uint64_t instance; /* of an inlined function; 0 for the real one */
	struct definition definition;
};

typedef VECTOR(struct source_place) source_places;

/* An index over DWARF, built only for the units and functions that are asked about. */
struct debug_info;

/* The Dwarf must outlive it. */
struct debug_info *debug_info_new(Dwarf *dwarf);
/* Appends the chain at an address, innermost first. Nothing if no unit covers it. */
void debug_info_places(struct debug_info *info, uint64_t address, source_places *places);
bool debug_info_function(struct debug_info *info, uint64_t address, Dwarf_Die *die);
/* The first .dwo file that was needed and not found, or NULL. */
const char *debug_info_missing_split(const struct debug_info *info);
void debug_info_free(struct debug_info *info);

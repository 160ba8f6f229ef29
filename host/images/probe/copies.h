/* Walks the copies of functions in DWARF, inlined or not, and tells where each starts. */
#pragma once

#include "host/images/elf/dies.h"
#include "host/images/probe/subject.h"

typedef void copy_visitor(void *context, Dwarf_Die *copy, Dwarf_Die *real_function);

/* Visits what is inlined into a function, or into any function of a unit. */
void copies_walk(Dwarf_Die *parent, copy_visitor *visit, void *context);
/* False if it has no code. */
bool copy_entry(Dwarf_Die *copy, uint64_t *address, unsigned *view);
/* Without GCC's views, the entry may be an instruction from before the parameters are set. */
uint64_t copy_body_start(Dwarf_Die *copy, uint64_t entry);
/* GCC splits functions, and may inline the second part: that is no further call. */
bool copy_is_second_part(Dwarf_Die *copy);
/* Gives a site the copy that it lies in. */
void site_describe(const struct subject *subject, struct site *site, Dwarf_Die *copy,
		   Dwarf_Die *real_function);
/* The same with the real function at its address, if DWARF has one. */
void site_describe_by_address(const struct subject *subject, struct site *site);

bool is_compiled_by_gcc(Dwarf_Die *die);
bool is_written_in_c(Dwarf_Die *die);

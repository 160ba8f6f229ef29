/* Reads the attributes and children of DWARF's entries. */
#pragma once

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdbool.h>

enum {
	MAX_NESTING = 1024, /* of DIEs: bounds the recursion on a hostile file */
};

/* `child` is a pointer. */
#define children_for_each(child, parent)                                                           \
	for (Dwarf_Die child##_die,                                                                \
	     *(child) = dwarf_child(parent, &child##_die) == 0 ? &child##_die : NULL;              \
	     (child); (child) = dwarf_siblingof(child, child) == 0 ? (child) : NULL)

/* These three also look in the entry's abstract origin and declaration. */
static inline const char *die_string(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static inline unsigned die_inherited_number(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word value;

	return dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &value) == 0
		       ? (unsigned)value
		       : 0;
}

static inline bool die_follow(Dwarf_Die *die, unsigned name, Dwarf_Die *target)
{
	Dwarf_Attribute attribute;

	return dwarf_formref_die(dwarf_attr_integrate(die, name, &attribute), target) != NULL;
}

static inline uint64_t die_number(Dwarf_Die *die, unsigned name, uint64_t otherwise)
{
	Dwarf_Attribute attribute;
	Dwarf_Word value;

	return dwarf_formudata(dwarf_attr(die, name, &attribute), &value) == 0 ? value : otherwise;
}

/* What all copies of a function, or of one of its variables, were made from. */
static inline Dwarf_Die die_origin(Dwarf_Die die)
{
	for (unsigned depth = 0; depth < MAX_NESTING; depth++)
		if (!dwarf_hasattr(&die, DW_AT_abstract_origin) ||
		    !die_follow(&die, DW_AT_abstract_origin, &die))
			break;
	return die;
}

static inline bool die_is_block(int tag)
{
	return tag == DW_TAG_lexical_block || tag == DW_TAG_try_block || tag == DW_TAG_catch_block;
}

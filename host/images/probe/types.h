/* What a probe needs to know of DWARF's types: sizes, signs, elements and members. */
#pragma once

#include "host/images/probe/subject.h"

enum type_kind {
	TYPE_VOID, /* or one that is not understood */
	TYPE_SIGNED,
	TYPE_UNSIGNED,
	TYPE_WORD, /* nothing is known of it */
	TYPE_FLOAT,
	TYPE_POINTER,
	TYPE_REFERENCE,
	TYPE_ARRAY,
	TYPE_RECORD,
};

struct type {
	enum type_kind kind;
	uint64_t size;
	bool is_char;
	Dwarf_Die die;	    /* of the last four kinds */
	unsigned dimension; /* which of an array's this is */
};

struct member {
	const char *name; /* NULL for a base class, and a structure or union without a name */
	Dwarf_Die die;
	uint64_t bit_offset; /* in the order of memory */
	unsigned bit_size;   /* 0 unless it is a bit-field */
};

/* Of a variable, a member or a function's result, or of what a pointer leads to. */
struct type type_of(const struct subject *subject, Dwarf_Die *owner);
/* Of an array or pointer. */
struct type type_element(const struct subject *subject, struct type *type);
/* False if the child of a record takes no fixed place in it. */
bool type_member_at(const struct subject *subject, Dwarf_Die *child, struct member *member);
/* Also looks into base classes and nameless members. */
bool type_find_member(const struct subject *subject, struct type *record, const char *name,
		      struct member *member);
/* Appends ", NAME" for each of them, while the text is shorter than `limit`. */
void type_add_member_names(const struct subject *subject, struct type *record, size_t limit,
			   struct buffer *names);
/* Appends the owner's type, much as C spells it. */
void type_add_name(Dwarf_Die *owner, struct buffer *name);

/* An entry at the top of a unit or of its namespaces that is more than a declaration. */
bool find_definition(const struct subject *subject, Dwarf_Die *first_unit, int tag,
		     const char *name, Dwarf_Die *found);

#include "host/images/probe/types.h"

#include "host/images/elf/dies.h"

enum {
	MAX_TYPE_DEPTH = 8 /* small, since a hostile type can branch at each level */
};

static bool find_in(Dwarf_Die *parent, int tag, const char *name, bool only_external,
		    unsigned depth, Dwarf_Die *found)
{
	children_for_each(child, parent) {
		int own = dwarf_tag(child);

		if (own == DW_TAG_namespace && depth < MAX_TYPE_DEPTH &&
		    find_in(child, tag, name, only_external, depth + 1, found))
			return true;
		if (own == tag && !dwarf_hasattr(child, DW_AT_declaration) &&
		    strcmp(dwarf_diename(child) ?: "", name) == 0 &&
		    (!only_external || dwarf_hasattr_integrate(child, DW_AT_external))) {
			*found = *child;
			return true;
		}
	}
	return false;
}

bool find_definition(const struct subject *subject, Dwarf_Die *first_unit, int tag,
		     const char *name, Dwarf_Die *found)
{
	Dwarf_Die unit;

	if (first_unit && find_in(first_unit, tag, name, false, 0, found))
		return true;
	for (Dwarf_Off at = 0; debug_info_next_unit(subject->source, &at, &unit);)
		if (find_in(&unit, tag, name, tag == DW_TAG_variable, 0, found))
			return true;
	return false;
}

static enum type_kind kind_of_encoding(uint64_t encoding)
{
	switch (encoding) {
	case DW_ATE_signed:
	case DW_ATE_signed_char:
		return TYPE_SIGNED;
	case DW_ATE_unsigned:
	case DW_ATE_unsigned_char:
	case DW_ATE_boolean:
	case DW_ATE_UTF:
		return TYPE_UNSIGNED;
	case DW_ATE_float:
		return TYPE_FLOAT;
	default:
		return TYPE_VOID;
	}
}

/* The product of an array's bounds from one of its dimensions on. 0 if one is not known. */
static uint64_t count_elements(Dwarf_Die *array, unsigned first, unsigned *dimensions)
{
	uint64_t count = 1;

	*dimensions = 0;
	children_for_each(bound, array)
		if (dwarf_tag(bound) == DW_TAG_subrange_type && (*dimensions)++ >= first)
			count *= die_number(bound, DW_AT_count,
					    die_number(bound, DW_AT_upper_bound, UINT64_MAX) + 1);
	return count;
}

static struct type describe(const struct subject *subject, Dwarf_Die *owner, unsigned depth)
{
	struct type type = {0};
	Dwarf_Die *die = &type.die;
	unsigned dimensions;

	if (depth > MAX_TYPE_DEPTH || !die_follow(owner, DW_AT_type, die) ||
	    dwarf_peel_type(die, die) != 0)
		return type;
	if (dwarf_hasattr(die, DW_AT_signature))
		die_follow(die, DW_AT_signature, die);
	type.size = die_number(die, DW_AT_byte_size, 0);
	switch (dwarf_tag(die)) {
	case DW_TAG_enumeration_type:
		if (dwarf_hasattr(die, DW_AT_type))
			return describe(subject, die, depth + 1);
		/* fall through */
	case DW_TAG_base_type:
		type.kind = kind_of_encoding(die_number(die, DW_AT_encoding, DW_ATE_signed));
		type.is_char = strcmp(dwarf_diename(die) ?: "", "char") == 0;
		break;
	case DW_TAG_pointer_type:
	case DW_TAG_reference_type:
	case DW_TAG_rvalue_reference_type:
		type.kind = dwarf_tag(die) == DW_TAG_pointer_type ? TYPE_POINTER : TYPE_REFERENCE;
		type.size = subject->abi->word_size;
		break;
	case DW_TAG_array_type:
		type.kind = TYPE_ARRAY;
		type.size = count_elements(die, 0, &dimensions) *
			    describe(subject, die, depth + 1).size;
		break;
	case DW_TAG_structure_type:
	case DW_TAG_class_type:
	case DW_TAG_union_type:
		type.kind = TYPE_RECORD;
		break;
	default:
		break;
	}
	return type;
}

struct type type_of(const struct subject *subject, Dwarf_Die *owner)
{
	return describe(subject, owner, 0);
}

/* A unit may only declare a structure that another one defines. */
static void complete(const struct subject *subject, struct type *type)
{
	if (type->kind == TYPE_RECORD && dwarf_hasattr(&type->die, DW_AT_declaration) &&
	    dwarf_diename(&type->die) &&
	    find_definition(subject, NULL, dwarf_tag(&type->die), dwarf_diename(&type->die),
			    &type->die))
		type->size = die_number(&type->die, DW_AT_byte_size, 0);
}

struct type type_element(const struct subject *subject, struct type *type)
{
	struct type element = type_of(subject, &type->die);
	unsigned dimensions = 0;
	uint64_t count = type->kind == TYPE_ARRAY
				 ? count_elements(&type->die, type->dimension + 1, &dimensions)
				 : 0;

	if (type->dimension + 1 >= dimensions)
		return element;
	return (struct type){.kind = TYPE_ARRAY,
			     .size = count * element.size,
			     .die = type->die,
			     .dimension = type->dimension + 1};
}

static bool byte_offset_of(Dwarf_Die *member, uint64_t *offset)
{
	Dwarf_Attribute attribute;
	Dwarf_Op *ops;
	size_t count;

	*offset = 0;
	if (!dwarf_attr(member, DW_AT_data_member_location, &attribute))
		return true;
	/* libdw makes this operation of a plain number too. */
	if (dwarf_getlocation(&attribute, &ops, &count) != 0 || count != 1 ||
	    ops->atom != DW_OP_plus_uconst)
		return dwarf_formudata(&attribute, offset) == 0;
	*offset = ops->number;
	return true;
}

bool type_member_at(const struct subject *subject, Dwarf_Die *child, struct member *member)
{
	int tag = dwarf_tag(child);
	uint64_t offset;

	if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) ||
	    dwarf_hasattr(child, DW_AT_declaration) || !byte_offset_of(child, &offset))
		return false;
	*member = (struct member){dwarf_diename(child), *child,
				  die_number(child, DW_AT_data_bit_offset, 8 * offset),
				  (unsigned)die_number(child, DW_AT_bit_size, 0)};
	if (!dwarf_hasattr(child, DW_AT_bit_offset))
		return true;

	/* Before DWARF 4, and still in clang's, bits count from the top of a unit of storage. */
	uint64_t from_top = die_number(child, DW_AT_bit_offset, 0);
	uint64_t unit = 8 * die_number(child, DW_AT_byte_size, type_of(subject, child).size);

	member->bit_offset +=
		subject->target->big_endian ? from_top : unit - from_top - member->bit_size;
	return true;
}

typedef bool member_visitor(void *context, const struct member *member);

/* Stops when the visitor returns true. A record's own members hide those that it inherits. */
static bool visit_members(const struct subject *subject, struct type *record, uint64_t bit_offset,
			  unsigned depth, member_visitor *visit, void *context)
{
	struct member member;

	complete(subject, record);
	for (int inner = 0; inner <= (depth < MAX_TYPE_DEPTH); inner++) {
		children_for_each(child, &record->die) {
			if (!type_member_at(subject, child, &member) || inner == !!member.name)
				continue;

			struct type type = type_of(subject, child);

			member.bit_offset += bit_offset;
			if (member.name ? visit(context, &member)
					: type.kind == TYPE_RECORD &&
						  visit_members(subject, &type, member.bit_offset,
								depth + 1, visit, context))
				return true;
		}
	}
	return false;
}

static bool take_if_named(void *context, const struct member *member)
{
	struct member *wanted = context;

	if (strcmp(member->name, wanted->name) != 0)
		return false;
	*wanted = *member;
	return true;
}

bool type_find_member(const struct subject *subject, struct type *record, const char *name,
		      struct member *member)
{
	member->name = name;
	return visit_members(subject, record, 0, 0, take_if_named, member);
}

struct name_list {
	struct buffer *text;
	size_t limit;
};

static bool add_name(void *context, const struct member *member)
{
	struct name_list *list = context;
	bool is_full = list->text->size >= list->limit;

	buffer_printf(list->text, "%s%s", list->text->size ? ", " : "",
		      is_full ? "..." : member->name);
	return is_full;
}

void type_add_member_names(const struct subject *subject, struct type *record, size_t limit,
			   struct buffer *names)
{
	visit_members(subject, record, 0, 0, add_name, &(struct name_list){names, limit});
}

static void add_type_name(Dwarf_Die *owner, unsigned depth, struct buffer *name)
{
	static const struct {
		int tag;
		const char *before, *after;
		bool is_named;
	} spellings[] = {
		{DW_TAG_structure_type, "struct ", "", true},
		{DW_TAG_union_type, "union ", "", true},
		{DW_TAG_enumeration_type, "enum ", "", true},
		{DW_TAG_pointer_type, "", " *", false},
		{DW_TAG_reference_type, "", " &", false},
		{DW_TAG_rvalue_reference_type, "", " &&", false},
		{DW_TAG_array_type, "", "[]", false},
		{DW_TAG_subroutine_type, "", " ()", false},
	};
	Dwarf_Die type;
	size_t row = 0;

	if (depth > MAX_TYPE_DEPTH || !die_follow(owner, DW_AT_type, &type))
		return buffer_add_text(name, "void");
	while (row < ARRAY_SIZE(spellings) && spellings[row].tag != dwarf_tag(&type))
		row++;

	bool is_listed = row < ARRAY_SIZE(spellings);

	buffer_add_text(name, is_listed ? spellings[row].before : "");
	if (dwarf_diename(&type) || (is_listed && spellings[row].is_named))
		return buffer_add_text(name, dwarf_diename(&type) ?: "{...}");
	add_type_name(&type, depth + 1, name);
	buffer_add_text(name, is_listed ? spellings[row].after : "");
}

void type_add_name(Dwarf_Die *owner, struct buffer *name)
{
	add_type_name(owner, 0, name);
}

#include "host/images/probe/copies.h"

enum {
	MAX_HOISTED = 32 /* bytes of code */
};

struct walk {
	copy_visitor *visit;
	void *context;
	bool nests_in_types; /* C++ has functions in classes, and classes in functions */
};

bool is_compiled_by_gcc(Dwarf_Die *die)
{
	Dwarf_Die unit;

	return dwarf_diecu(die, &unit, NULL, NULL) &&
	       starts_with(die_string(&unit, DW_AT_producer) ?: "", "GNU ");
}

static int language_of(Dwarf_Die *die)
{
	Dwarf_Die unit;

	return dwarf_diecu(die, &unit, NULL, NULL) ? dwarf_srclang(&unit) : -1;
}

bool is_written_in_c(Dwarf_Die *die)
{
	int language = language_of(die);

	return language == DW_LANG_C || language == DW_LANG_C89 || language == DW_LANG_C99 ||
	       language == DW_LANG_C11;
}

static bool first_address(Dwarf_Die *die, uint64_t *address)
{
	Dwarf_Addr base, end;

	return dwarf_ranges(die, 0, &base, address, &end) > 0 && !is_discarded_address(*address);
}

static void walk_children(const struct walk *walk, Dwarf_Die *parent, Dwarf_Die *function,
			  unsigned depth)
{
	uint64_t address;

	if (depth > MAX_NESTING)
		return;
	children_for_each(child, parent) {
		int tag = dwarf_tag(child);
		bool is_type = tag == DW_TAG_structure_type || tag == DW_TAG_class_type ||
			       tag == DW_TAG_union_type;

		if (tag == DW_TAG_inlined_subroutine && function)
			walk->visit(walk->context, child, function);
		if (tag == DW_TAG_inlined_subroutine || die_is_block(tag))
			walk_children(walk, child, function, depth + 1);
		else if (tag == DW_TAG_subprogram && first_address(child, &address))
			walk_children(walk, child, child, depth + 1);
		else if (tag == DW_TAG_namespace || tag == DW_TAG_module ||
			 (walk->nests_in_types && (is_type || tag == DW_TAG_subprogram)))
			walk_children(walk, child, NULL, depth + 1);
	}
}

void copies_walk(Dwarf_Die *parent, copy_visitor *visit, void *context)
{
	walk_children(&(struct walk){visit, context, !is_written_in_c(parent)}, parent,
		      dwarf_tag(parent) == DW_TAG_subprogram ? parent : NULL, 0);
}

bool copy_entry(Dwarf_Die *copy, uint64_t *address, unsigned *view)
{
	*view = (unsigned)die_number(copy, DW_AT_GNU_entry_view, 0);
	if (dwarf_entrypc(copy, address) == 0)
		return !is_discarded_address(*address);
	return first_address(copy, address);
}

/* The first address from `from` on at which the variable has a place; UINT64_MAX for none. */
static uint64_t first_placed(Dwarf_Die *variable, uint64_t from)
{
	uint64_t first = UINT64_MAX;
	Dwarf_Attribute list;
	Dwarf_Addr base, start, end;
	Dwarf_Op *ops;
	size_t count;

	if (dwarf_tag(variable) != DW_TAG_formal_parameter ||
	    !dwarf_attr(variable, DW_AT_location, &list))
		return first;
	for (ptrdiff_t at = 0;
	     (at = dwarf_getlocations(&list, at, &base, &start, &end, &ops, &count)) > 0;)
		if (end > from)
			first = MIN(first, MAX(start, from));
	return first;
}

uint64_t copy_body_start(Dwarf_Die *copy, uint64_t entry)
{
	uint64_t start = entry;

	children_for_each(child, copy) {
		uint64_t own = first_placed(child, entry);

		if (dwarf_hasattr(child, DW_AT_GNU_locviews))
			return entry;
		if (own - entry <= MAX_HOISTED && dwarf_haspc(copy, own) > 0)
			start = MAX(start, own);
	}
	children_for_each(child, copy)
		if (first_placed(child, entry) == entry && first_placed(child, start) != start)
			return entry;
	return start;
}

bool copy_is_second_part(Dwarf_Die *copy)
{
	Dwarf_Die origin = die_origin(*copy);
	Dwarf_Attribute file;

	/* The split is a call from the function's own name. */
	return is_compiled_by_gcc(copy) && dwarf_attr_integrate(&origin, DW_AT_decl_file, &file) &&
	       (file.cu != copy->cu || die_number(copy, DW_AT_call_file, 0) ==
					       die_inherited_number(&origin, DW_AT_decl_file)) &&
	       die_number(copy, DW_AT_call_line, 0) ==
		       die_inherited_number(&origin, DW_AT_decl_line) &&
	       die_number(copy, DW_AT_call_column, 0) ==
		       die_inherited_number(&origin, DW_AT_decl_column);
}

void site_describe(const struct subject *subject, struct site *site, Dwarf_Die *copy,
		   Dwarf_Die *real_function)
{
	const char *file = debug_info_declared_file(subject->source, copy);

	site->is_described = true;
	site->scope = *copy;
	site->function = *real_function;
	site->is_inlined = copy->addr != real_function->addr;
	if (file)
		site->source = arena_printf(subject->arena, "%s:%u", file,
					    die_inherited_number(copy, DW_AT_decl_line));
}

void site_describe_by_address(const struct subject *subject, struct site *site)
{
	Dwarf_Die function;

	if (subject->source && debug_info_function(subject->source, site->address, &function) &&
	    language_of(&function) != DW_LANG_Mips_Assembler)
		site_describe(subject, site, &function, &function);
}

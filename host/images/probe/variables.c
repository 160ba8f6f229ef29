#include "host/images/probe/variables.h"

#include "host/images/elf/dies.h"
#include "host/images/probe/types.h"

/* Replaces the parameter of a function's origin by that of one of its copies, if it has one. */
static bool find_in_copy(Dwarf_Die *copy, Dwarf_Die *parameter, bool in_pack)
{
	children_for_each(child, copy) {
		if (dwarf_tag(child) == DW_TAG_GNU_formal_parameter_pack && !in_pack &&
		    find_in_copy(child, parameter, true))
			return true;
		if (dwarf_tag(child) == DW_TAG_formal_parameter &&
		    die_origin(*child).addr == parameter->addr) {
			*parameter = *child;
			return true;
		}
	}
	return false;
}

/* A copy may leave parameters out or reorder them, so they are counted in the origin. */
static void add_parameters(Dwarf_Die *origin, Dwarf_Die *copy, bool in_pack,
			   variable_list *variables)
{
	children_for_each(child, origin) {
		if (dwarf_tag(child) == DW_TAG_GNU_formal_parameter_pack && !in_pack)
			add_parameters(child, copy, true, variables);
		if (dwarf_tag(child) != DW_TAG_formal_parameter)
			continue;

		struct variable parameter = {.die = *child,
					     .position = (unsigned)variables->count + 1};

		find_in_copy(copy, &parameter.die, false);
		parameter.name = dwarf_diename(&parameter.die);
		vector_push(variables, parameter);
	}
}

/* A statement without instructions may lie outside its block's code, though its variables tell. */
static bool has_place_at(Dwarf_Die *variable, uint64_t address)
{
	Dwarf_Attribute list;
	Dwarf_Addr base, start, end;
	Dwarf_Op *ops;
	size_t count;

	if (!dwarf_hasattr(variable, DW_AT_GNU_locviews) ||
	    !dwarf_attr(variable, DW_AT_location, &list))
		return false;
	for (ptrdiff_t at = 0;
	     (at = dwarf_getlocations(&list, at, &base, &start, &end, &ops, &count)) > 0;)
		if (start <= address && address <= end)
			return true;
	return false;
}

static bool is_declared_by(Dwarf_Die *variable, const struct site *site)
{
	if (site->view == LAST_VIEW)
		return true;
	return site->line && die_inherited_number(variable, DW_AT_decl_line) < site->line;
}

static void add_locals(Dwarf_Die *block, const struct site *site, bool is_within, bool wants_within,
		       unsigned depth, variable_list *variables)
{
	children_for_each(child, block)
		if (dwarf_tag(child) == DW_TAG_variable && is_within == wants_within &&
		    dwarf_diename(child) && !dwarf_hasattr(child, DW_AT_declaration) &&
		    is_declared_by(child, site) &&
		    (is_within || has_place_at(child, site->address)))
			vector_push(variables, (struct variable){dwarf_diename(child), *child, 0});
	children_for_each(child, block) {
		bool has_code =
			dwarf_hasattr(child, DW_AT_low_pc) || dwarf_hasattr(child, DW_AT_ranges);

		if (die_is_block(dwarf_tag(child)) && depth < MAX_NESTING)
			add_locals(child, site,
				   is_within && has_code && dwarf_haspc(child, site->address) > 0,
				   wants_within, depth + 1, variables);
	}
}

void variables_list(const struct site *site, variable_list *variables)
{
	Dwarf_Die copy = site->scope, origin = die_origin(copy);

	if (!site->is_described)
		return;
	add_parameters(&origin, &copy, false, variables);
	/* The origin has the static variables, and those that this copy does without. */
	if (origin.addr != copy.addr)
		add_locals(&origin, site, true, true, 0, variables);
	add_locals(&copy, site, true, false, 0, variables);
	add_locals(&copy, site, true, true, 0, variables);
}

bool variables_find(const struct subject *subject, const struct site *site, const char *name,
		    struct variable *variable)
{
	AUTO(variable_list_free) variable_list visible = {0};
	Dwarf_Die function = site->function, unit;

	variables_list(site, &visible);
	for (size_t i = visible.count; i--;) {
		*variable = visible.items[i];
		if (variable->name && strcmp(variable->name, name) == 0)
			return true;
	}
	*variable = (struct variable){.name = name};
	return subject->source &&
	       find_definition(subject,
			       site->is_described ? dwarf_diecu(&function, &unit, NULL, NULL)
						  : NULL,
			       DW_TAG_variable, name, &variable->die);
}

#include "host/analyses/calls/dwarf_calls.h"

#include <dwarf.h>

#include "host/images/kernel/kernel_dwarf.h"

enum {
	MAX_NESTING = 1024, /* of DIEs: bounds the recursion on a damaged file */
	FOLLOWED_LEVELS = 2
};

/* A unit's functions that have code of their own, and are copies of one that is inlined too. */
struct unit_functions {
	VECTOR(struct function_copy {
		Dwarf_Die die;
		const void *origin;
	})
	copies;
};

static bool address_attribute(Dwarf_Die *die, unsigned name, Dwarf_Addr *address)
{
	Dwarf_Attribute attribute;

	return dwarf_formaddr(dwarf_attr(die, name, &attribute), address) == 0;
}

/* Before DWARF 5 these were GNU extensions. */
static bool has_either(Dwarf_Die *die, unsigned name, unsigned gnu_name)
{
	return dwarf_hasattr(die, name) || dwarf_hasattr(die, gnu_name);
}

static const char *callee_of(Dwarf_Die *site, Dwarf_Die *callee)
{
	Dwarf_Attribute attribute;

	if (!dwarf_attr(site, DW_AT_call_origin, &attribute) &&
	    !dwarf_attr(site, DW_AT_abstract_origin, &attribute))
		return NULL;
	if (!dwarf_formref_die(&attribute, callee) || dwarf_tag(callee) != DW_TAG_subprogram)
		return NULL;
	return dwarf_formstring(dwarf_attr_integrate(callee, DW_AT_linkage_name, &attribute))
		       ?: dwarf_diename(callee);
}

static void add_call(struct coded_calls *found, Dwarf_Die *site, uint64_t bias)
{
	Dwarf_Addr address;

	if (!address_attribute(site, DW_AT_call_return_pc, &address) &&
	    !address_attribute(site, DW_AT_low_pc, &address)) {
		/* clang gives a tail call the jump's own address. */
		if (!address_attribute(site, DW_AT_call_pc, &address)) {
			found->complete = found->tails_complete = false;
			return;
		}
		address++;
	}
	struct coded_call call = {
		.return_address = address + bias,
		.is_tail = has_either(site, DW_AT_call_tail_call, DW_AT_GNU_tail_call)};

	call.callee = callee_of(site, &call.origin);
	vector_push(&found->calls, call);
}

static void add_calls_within(struct coded_calls *found, Dwarf_Die *scope, uint64_t bias,
			     unsigned nesting)
{
	Dwarf_Die die;

	if (nesting > MAX_NESTING || dwarf_child(scope, &die) != 0)
		return;
	do {
		int tag = dwarf_tag(&die);

		if (tag == DW_TAG_call_site || tag == DW_TAG_GNU_call_site)
			add_call(found, &die, bias);
		else if (tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block)
			add_calls_within(found, &die, bias, nesting + 1);
	} while (dwarf_siblingof(&die, &die) == 0);
}

void coded_calls_read(struct images *images, struct target *target, uint64_t function_address,
		      struct coded_calls *found)
{
	struct kernel_dwarf dwarf;

	if (!images_kernel_dwarf(images, target, function_address, &dwarf))
		return;
	found->complete =
		has_either(&dwarf.function, DW_AT_call_all_calls, DW_AT_GNU_all_call_sites);
	found->tails_complete =
		found->complete || has_either(&dwarf.function, DW_AT_call_all_tail_calls,
					      DW_AT_GNU_all_tail_call_sites);
	add_calls_within(found, &dwarf.function, dwarf.bias, 0);
}

static bool has_code(Dwarf_Die *function)
{
	return has_either(function, DW_AT_low_pc, DW_AT_ranges);
}

static const struct unit_functions *functions_beside(Dwarf_Die *function, struct map *units)
{
	struct unit_functions *unit = map_get(units, (uintptr_t)function->cu);
	Dwarf_Attribute attribute;
	Dwarf_Die top, die, origin;

	if (unit)
		return unit;
	unit = NEW(struct unit_functions);
	map_put(units, (uintptr_t)function->cu, unit);
	if (!dwarf_diecu(function, &top, NULL, NULL) || dwarf_child(&top, &die) != 0)
		return unit;
	do {
		if (dwarf_tag(&die) == DW_TAG_subprogram && has_code(&die) &&
		    dwarf_formref_die(dwarf_attr(&die, DW_AT_abstract_origin, &attribute), &origin))
			vector_push(&unit->copies, (struct function_copy){die, origin.addr});
	} while (dwarf_siblingof(&die, &die) == 0);
	return unit;
}

static void follow(struct coded_call call, const char *through, unsigned levels, struct map *units,
		   onward_calls *onward)
{
	struct coded_calls code = {0};

	if (!levels || !call.callee || dwarf_hasattr_integrate(&call.origin, DW_AT_external))
		return;
	if (has_code(&call.origin)) {
		add_calls_within(&code, &call.origin, 0, 0);
	} else {
		const struct unit_functions *unit = functions_beside(&call.origin, units);

		vector_for_each(copy, &unit->copies) {
			if (copy->origin == call.origin.addr)
				add_calls_within(&code, &copy->die, 0, 0);
		}
	}
	vector_for_each(next, &code.calls) {
		vector_push(onward, (struct onward_call){through, *next});
		follow(*next, through, levels - 1, units, onward);
	}
	vector_free(&code.calls);
}

void coded_calls_follow(const struct coded_calls *code, struct map *units, onward_calls *onward)
{
	vector_for_each(call, &code->calls)
		follow(*call, call->callee, FOLLOWED_LEVELS, units, onward);
}

void unit_functions_free(void *pointer)
{
	vector_free(&((struct unit_functions *)pointer)->copies);
	free(pointer);
}

bool coded_call_reaches(const struct coded_call *call, const char *symbol)
{
	size_t length = strcspn(symbol, ".");

	return call->callee && strncmp(call->callee, symbol, length) == 0 &&
	       (!call->callee[length] || call->callee[length] == '.');
}

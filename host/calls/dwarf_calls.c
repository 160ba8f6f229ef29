#include "host/calls/dwarf_calls.h"

#include <dwarf.h>

#include "host/images/kernel_dwarf.h"

enum {
	MAX_NESTING = 1024 /* of DIEs: bounds the recursion on a damaged file */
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

static const char *callee_of(Dwarf_Die *site)
{
	Dwarf_Attribute attribute;
	Dwarf_Die callee;

	if (!dwarf_attr(site, DW_AT_call_origin, &attribute) &&
	    !dwarf_attr(site, DW_AT_abstract_origin, &attribute))
		return NULL;
	if (!dwarf_formref_die(&attribute, &callee) || dwarf_tag(&callee) != DW_TAG_subprogram)
		return NULL;
	return dwarf_formstring(dwarf_attr_integrate(&callee, DW_AT_linkage_name, &attribute))
		       ?: dwarf_diename(&callee);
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
	vector_push(&found->calls, (struct coded_call){address + bias, callee_of(site),
						       has_either(site, DW_AT_call_tail_call,
								  DW_AT_GNU_tail_call)});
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

bool coded_call_reaches(const struct coded_call *call, const char *symbol)
{
	size_t length = strcspn(symbol, ".");

	return call->callee && strncmp(call->callee, symbol, length) == 0 &&
	       (!call->callee[length] || call->callee[length] == '.');
}

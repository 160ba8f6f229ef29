/* The parameters and local variables that a site can see. */
#pragma once

#include "host/images/probe/subject.h"

struct variable {
	const char *name;  /* NULL for a parameter that has none */
	Dwarf_Die die;	   /* of this copy, unless the compiler left it out */
	unsigned position; /* of a parameter, from 1; else 0 */
};

typedef VECTOR(struct variable) variable_list;

static inline void variable_list_free(variable_list *variables)
{
	vector_free(variables);
}

/* Parameters in their order, then locals. Of several with one name, the last is the innermost. */
void variables_list(const struct site *site, variable_list *variables);
/* Failing those, it looks among the variables of the site's file and the whole program. */
bool variables_find(const struct subject *subject, const struct site *site, const char *name,
		    struct variable *variable);

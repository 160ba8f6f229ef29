/* Finds where functions start, by name or glob: their symbols, clones and inlined copies. */
#pragma once

#include "host/images/probe/place.h"
#include "host/images/probe/subject.h"

/* Appends them sorted by name. Fails if there is none, or if one name means several functions. */
bool functions_find(const struct subject *subject, const struct place *place, site_list *sites,
		    struct error *error);
/* Whether the place's name or glob means this symbol. */
bool symbol_answers_to(const struct symbol *symbol, const struct place *place);
/* What the symbol at a site's address says of it. */
void site_set_symbol(struct site *site, const struct symbol *symbol);

/* Finds where the statement on a source line starts, in every copy of its function. */
#pragma once

#include "host/images/probe/place.h"
#include "host/images/probe/subject.h"

/* Appends them by line and address. A place without a line means all lines of its file. */
bool statements_find(const struct subject *subject, const struct place *place, site_list *sites,
		     struct error *error);

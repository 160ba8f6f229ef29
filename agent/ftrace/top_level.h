#pragma once

/* Borrows the top-level buffer and the global settings, which other tracers may be using. */

#include "agent/ftrace/instances.h"

/* Fails with IN_USE if anyone else is using it. */
struct buffer *top_level_claim(struct instances *instances, tw_Failure *failure);
/* Claims a top-level setting that must be unset now, and will be again. */
bool top_level_claim_setting(struct instances *instances, const char *file, tw_Failure *failure);

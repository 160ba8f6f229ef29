/* Says why `spans` cannot give what was asked of a recording, and what would record it. */
#pragma once

#include "host/views/spans/spans.h"

/* Once the recording's events are known: that it has those of --from and --to, and each field. */
bool spans_check_names(const struct analysis *analysis, const struct spans_settings *settings,
		       struct error *error);
/* For a recording that holds no span of the wanted kinds. Always false. */
bool spans_fail_without_any(const struct analysis *analysis, const struct spans_settings *settings,
			    struct error *error);

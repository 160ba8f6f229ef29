/* Applies the rules of `spans --fail-if`: "NAME", "NAME FIGURE" or "FIGURE". */
#pragma once

#include "host/views/spans/spans.h"

/* Each rule is judged for each kind and target that has such spans. */
void spans_judge(struct spans_settings *settings, const struct timeline *timeline);

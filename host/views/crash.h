/* One crash as text or JSON, for `record` and `info`. */
#pragma once

#include "host/analyses/analysis.h"
#include "host/analyses/crashes/crashes.h"

/* A sentence, the stack and the thread's last events. */
void crash_print_text(struct buffer *out, struct analysis *analysis, const struct crash *crash,
		      struct stack stack);
/* An object, for an array. */
void crash_print_json(struct buffer *out, const struct crash *crash, struct stack stack);

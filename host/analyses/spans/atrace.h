/* Reads the markers of Android's atrace convention, such as "B|PID|NAME". */
#pragma once

#include "common/cursor.h"

enum atrace_type {
	ATRACE_BEGIN = 'B',   /* B|PID|NAME */
	ATRACE_END = 'E',     /* E, E|PID or E|PID|ANYTHING */
	ATRACE_START = 'S',   /* S|PID|NAME|COOKIE */
	ATRACE_FINISH = 'F',  /* F|PID|NAME|COOKIE */
	ATRACE_COUNTER = 'C', /* C|PID|NAME|VALUE */
	ATRACE_INSTANT = 'I', /* I|PID|NAME */
};

struct atrace_marker {
	enum atrace_type type;
	int64_t pid;
	struct bytes name; /* within the text */
	int64_t value;	   /* or the cookie */
};

/* False for any other text. */
bool atrace_parse(struct bytes text, struct atrace_marker *marker);

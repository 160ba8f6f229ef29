/* The `syscalls` view: each system call as strace would show it, or their sums. */
#pragma once

#include "host/analyses/analysis.h"

struct syscalls_settings {
	bool jsonl, summary, failed;
	const char *choice; /* or NULL */
};

/* settings: struct syscalls_settings. */
bool syscalls_view(struct analysis *analysis, void *settings, struct error *error);

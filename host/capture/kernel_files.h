#pragma once

#include "host/capture/session.h"

/*
 * Kernel files that are slow to read on a small target, and so are added to the recording only when
 * something in it needs them. Both are cached for as long as the target is not restarted.
 */
void kernel_files_add_symbols(struct session *session);
void kernel_files_add_types(struct session *session);
/* Whether the target has other modules than when its symbols were added. */
bool kernel_files_are_stale(struct session *session);
/* False if a sysctl hides them. The start of /proc/kallsyms is enough to tell. */
bool kernel_symbols_show_addresses(const char *symbols);

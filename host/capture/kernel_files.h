#pragma once

#include "host/capture/session.h"

/*
 * Kernel files that are slow to read on a small target, and so are added to the recording only when
 * something in it needs them. Both are cached for as long as the target is not restarted.
 */
void kernel_files_add_types(struct session *session);
/* Cached symbols lack those of BPF programs, which `afresh` gets too. */
void kernel_files_add_symbols(struct session *session, bool afresh);
/* Before a session that will need them, since reading them keeps the agent from its buffers. */
void kernel_files_cache_symbols(struct session *session);
/* False for code that comes and goes, such as a BPF program. */
bool kernel_files_cache_covers(const struct session *session, uint64_t address);
/* Whether the target has other modules than when its symbols were added. */
bool kernel_files_are_stale(struct session *session);
/* False if a sysctl hides them. The start of /proc/kallsyms is enough to tell. */
bool kernel_symbols_show_addresses(const char *symbols);

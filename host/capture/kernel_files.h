/*
 * Kernel files that are slow to read on a small target, and so are added to the recording only when
 * something in it needs them. Both are cached for as long as the target is not restarted.
 */
#pragma once

#include "host/capture/session.h"

void kernel_files_add_types(struct session *session);
/* Cached symbols lack those of BPF programs. */
void kernel_files_add_symbols(struct session *session);
bool kernel_files_has_symbols(struct session *session);
/* Before a session that will need them, since reading them keeps the agent from its buffers. */
void kernel_files_cache_symbols(struct session *session);
/* Appends them, through the cache. Of a table with hidden addresses, only the start. */
bool kernel_files_read_symbols(struct session *session, struct buffer *symbols,
			       struct error *error);
/* False for code that comes and goes, such as a BPF program. */
bool kernel_files_cache_covers(const struct session *session, uint64_t address);
/* False if a sysctl hides them. The start of /proc/kallsyms is enough to tell. */
bool kernel_symbols_show_addresses(const char *symbols);

/* Brings the symbols that were added up to date, one transfer at a time and without waiting. */
struct symbols_update {
	struct session *session;
	bool busy;
	bool modules_changed; /* since the symbols were read */
	uint64_t hash;	      /* of those that this last added */
	struct buffer text;
};

void symbols_update_check_modules(struct symbols_update *update);
/* Adds the symbols, those of BPF programs too, unless they are as last time. */
void symbols_update_read(struct symbols_update *update);
void symbols_update_cancel(struct symbols_update *update);

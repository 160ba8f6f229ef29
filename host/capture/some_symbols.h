/*
 * Over a slow link, adds only those of the kernel's symbols that name the addresses in a recording.
 * The list marks its gaps, so an address that was not asked for has no name and never a wrong one.
 */
#pragma once

#include "host/base/map.h"
#include "host/capture/session.h"

/* The caller sets `session`, and leaves the rest zero. */
struct some_symbols {
	struct session *session;
	struct map blocks;	  /* that addresses have lain in, by their start */
	struct map modules;	  /* that have been asked for, likewise */
	VECTOR(uint64_t) unasked; /* of the blocks */
	struct buffer text;
	uint64_t next_time;
	bool has_failed;
};

void some_symbols_want(struct some_symbols *symbols, uint64_t address);
/* For a number that may be no address. Once the kernel's place is known, only code counts. */
void some_symbols_want_if_code(struct some_symbols *symbols, uint64_t number);
/*
 * Fetches what is wanted, and waits for it. Each fetch has the target read its whole list, so
 * unless `at_once` it may be put off, and then the result is false.
 */
bool some_symbols_fetch(struct some_symbols *symbols, bool at_once);
void some_symbols_free(struct some_symbols *symbols);

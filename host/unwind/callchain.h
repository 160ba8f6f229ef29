/* Splits perf's call chain at the markers between its contexts: kernel, user, guest and so on. */
#pragma once

#include <linux/perf_event.h>

#include "common/cursor.h"

/* The addresses up to the next marker, each of `size` bytes. `context` is a PERF_CONTEXT_*. */
static inline struct cursor callchain_next_context(struct cursor *chain, unsigned size,
						   uint64_t *context)
{
	const uint64_t lowest_marker = (uint64_t)PERF_CONTEXT_MAX;
	struct cursor addresses = *chain;

	*context = (uint64_t)PERF_CONTEXT_KERNEL;
	if (load_uint(chain->at, size, chain->big_endian) >= lowest_marker) {
		*context = cursor_uint(chain, size);
		addresses.at = chain->at;
	}
	while (cursor_left(chain) >= size &&
	       load_uint(chain->at, size, chain->big_endian) < lowest_marker)
		cursor_skip(chain, size);
	addresses.end = chain->at;
	return addresses;
}

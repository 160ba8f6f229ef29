/* Blocks added up by the stack that allocated them, as text or JSON lines. */
#pragma once

#include "host/analyses/heap/heap.h"

struct heap_site {
	const struct target *target;
	struct heap_block
		sum; /* the time is the first; pid and comm are -1 and NULL if they vary */
};

/* All zero is empty. */
struct heap_sites {
	struct map by_stack; /* to 1 more than a site's index */
	VECTOR(struct heap_site) list;
};

heap_sink heap_sites_add;
/* After the last block. */
void heap_sites_sort(struct heap_sites *sites);
/* These print a target's `most` heaviest. */
void heap_sites_print_text(struct output *output, const struct heap_sites *sites,
			   const struct target *target, size_t most);
void heap_sites_print_jsonl(struct output *output, const struct heap_sites *sites,
			    const struct target *target, size_t most);
void heap_sites_free(struct heap_sites *sites);

/* One target's events, packed into pages for each instance and CPU. */
#pragma once

#include "host/layouts/page_builder.h"
#include "host/model/record.h"

/* A file lists each CPU's pages in one piece, so they wait here until all have come. */
struct spool {
	int fd; /* -1 until something is put there */
	uint64_t size;
};

struct spooled {
	uint64_t offset;
	size_t size;
};

struct cpu_pages {
	struct page_builder builder;
	VECTOR(struct spooled) spooled; /* before what the builder holds */
	uint64_t size, events, lost;
	int last_tid;
	const char *last_comm;
};

struct instance_pages {
	const char *name, *clock;
	struct map by_cpu; /* struct cpu_pages */
};

struct collection {
	const struct target *target;
	struct page_layout layout;
	VECTOR(struct instance_pages) instances; /* the top level first */
	struct map comms;			 /* by thread */
	int cpu_count;
	uint64_t first_time;
	uint64_t oversized; /* events that fit no page */
};

struct collection *collection_new(const struct target *target, uint64_t first_time);
/* Takes an event or a loss. */
bool collection_add(struct collection *collection, const struct record *record, struct spool *spool,
		    struct error *error);
/* Closes the last pages, which settles each CPU's size. */
void collection_finish(struct collection *collection);
void collection_free(struct collection *collection);

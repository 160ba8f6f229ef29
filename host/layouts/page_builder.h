/*
 * Packs one CPU's events into ftrace sub-buffers. Set the first three members and zero the rest.
 * Finished pages collect in `pages`, each padded to layout.size; the caller takes them and sets
 * pages.size to 0 whenever it likes.
 */
#pragma once

#include "host/base/buffer.h"
#include "host/layouts/page.h"

struct page_builder {
	struct page_layout layout;
	bool big_endian;
	bool trimmed; /* leave the padding out, and take `pages` after every call */
	struct buffer pages;

	struct buffer open; /* the page being filled */
	uint64_t time;
	bool lost;
	uint64_t lost_count;
};

/* False if the event is too large for a page. A time that goes back starts a new page. */
bool page_builder_add(struct page_builder *builder, uint64_t time, struct bytes event);
/* Flags the page of the next event. count is 0 if not known. */
void page_builder_add_loss(struct page_builder *builder, uint64_t time, uint64_t count);
/* Finishes the open page. A loss that no event has followed gets an empty page. */
void page_builder_flush(struct page_builder *builder);
void page_builder_free(struct page_builder *builder);

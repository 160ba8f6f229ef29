#pragma once

#include "common/cursor.h"

/* Walks one ftrace sub-buffer, checking every bound. */
struct page_walker {
	const uint8_t *at, *end;
	uint64_t time; /* of the event just returned; the page's own at first */
	bool big_endian;
	bool damaged;
	bool lost;	     /* events were overwritten before this page */
	uint64_t lost_count; /* 0: not known */
};

/* False if the header is damaged. long_size is the kernel's. */
bool page_open(struct page_walker *walker, struct bytes page, bool big_endian, unsigned long_size);
/* False at the end of the page or, with `damaged` set, at a defect. */
bool page_next(struct page_walker *walker, struct bytes *event);

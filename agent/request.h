#pragma once

/* What a host asks of a session, held until all of it has come. */

#include "common/frame.h"

/* The messages of a session request, in the order in which they came. All zero is empty. */
struct request {
	struct request_item *first, *last;
	const struct request_item *start; /* set once it is complete */
	size_t size;
	bool too_large;
};

struct request_item {
	struct request_item *next;
	tw_Message message;
	struct bytes data; /* has a NUL after it */
};

void request_add(struct request *request, const tw_Message *message, struct bytes data);
void request_free(struct request *request);
/* The first item with this body from `item` on, or NULL. */
const struct request_item *request_find(const struct request_item *item, pb_size_t tag);

#define REQUEST_FIND(request, body) request_find((request)->first, tw_Message_##body##_tag)
#define request_for_each(item, request, body)                                                      \
	for (const struct request_item *(item) = REQUEST_FIND(request, body); (item);              \
	     (item) = request_find((item)->next, tw_Message_##body##_tag))

#include "agent/request.h"

#include "common/util.h"

/* About 900 events. */
#define REQUEST_MAX_SIZE (4 * MIB)

void request_add(struct request *request, const tw_Message *message, struct bytes data)
{
	size_t size = sizeof(struct request_item) + data.size + 1;
	struct request_item *item =
		request->size + size <= REQUEST_MAX_SIZE ? calloc(1, size) : NULL;

	if (!item) {
		request->too_large = true;
		return;
	}
	item->message = *message;
	item->data = (struct bytes){(uint8_t *)(item + 1), data.size};
	if (data.size)
		memcpy(item + 1, data.data, data.size);
	*(request->last ? &request->last->next : &request->first) = item;
	request->last = item;
	request->size += size;
	if (message->which_body == tw_Message_start_tag)
		request->start = item;
}

void request_free(struct request *request)
{
	while (request->first) {
		struct request_item *item = request->first;

		request->first = item->next;
		free(item);
	}
	*request = (struct request){0};
}

const struct request_item *request_find(const struct request_item *item, pb_size_t tag)
{
	while (item && item->message.which_body != tag)
		item = item->next;
	return item;
}

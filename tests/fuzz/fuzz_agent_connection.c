/* What a host sends, as far as the request: first as it is, then inside a well-formed frame. */
#include <sys/mman.h>

#include "agent/link/connection.h"
#include "common/util.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void receive_all(struct bytes header, struct bytes payload)
{
	int fd = memfd_create("input", 0);
	struct link link;
	tw_Message message;
	struct bytes data;

	if (pwrite(fd, header.data, header.size, 0) < 0 ||
	    pwrite(fd, payload.data, payload.size, (off_t)header.size) < 0)
		abort();
	link_over_pipes(&link, fd, fd);
	struct connection *connection = connection_new(link);

	while (connection_receive(connection, &message, &data) == RECEIVED_MESSAGE)
		request_add(&connection->request, &message, data);
	connection_free(connection);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct frame frame = {.kind = FRAME_CONTROL, .payload = {data, size}};
	uint8_t header[FRAME_HEADER_SIZE];

	frame_write_header(header, &frame);
	receive_all((struct bytes){header, 0}, frame.payload);
	receive_all((struct bytes){header, sizeof(header)}, frame.payload);
	return 0;
}

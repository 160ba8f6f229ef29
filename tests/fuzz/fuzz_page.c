#include "host/layouts/page_builder.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Whatever a page yields must come back the same from the page builder. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct page_builder builder = {.layout = {size & 2 ? 8 : 4, size + 64},
				       .big_endian = size & 1};
	struct page_walker walker, again;
	struct bytes event, copy;

	page_open(&walker, (struct bytes){data, size}, builder.big_endian,
		  builder.layout.long_size);
	while (page_next(&walker, &event)) {
		page_builder_add(&builder, walker.time, event);
		page_builder_flush(&builder);
		page_open(&again, buffer_bytes(&builder.pages), builder.big_endian,
			  builder.layout.long_size);
		if (!page_next(&again, &copy) || again.time != walker.time ||
		    memcmp(copy.data, event.data, event.size) != 0)
			abort();
		builder.pages.size = 0;
	}
	page_builder_free(&builder);
	return 0;
}

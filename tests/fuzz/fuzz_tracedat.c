#include "host/model/timeline.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct selection selection = {.time = size % 4 ? NULL : "+0.002,+0.003"};
	AUTO(buffer_free) struct buffer text = {0};
	struct error error;
	struct source *source = tracedat_open("input", (struct bytes){data, size}, &error);
	struct timeline *timeline = source ? timeline_open(&source, 1, &selection, &error) : NULL;
	const struct record *record;

	if (!timeline)
		return 0;
	while (timeline_next(timeline, &record, &error) == SOURCE_PIECE) {
		text.size = 0;
		if (record->type == RECORD_EVENT && record->event->format)
			format_print_named(record->event->format, record->payload, &text);
	}
	timeline_close(timeline);
	return 0;
}

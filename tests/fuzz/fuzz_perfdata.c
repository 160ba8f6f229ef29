/* A perf.data file, through the reader, the record parsers and the timeline. */
#include "host/model/timeline.h"

static volatile uint8_t sink;

/* So that the sanitizer checks the bounds that a view would rely on. */
static void touch(struct bytes bytes)
{
	if (bytes.size)
		sink = bytes.data[0] ^ bytes.data[bytes.size - 1];
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct record *record;
	struct error error;
	struct source *source = perfdata_open("fuzz.data", (struct bytes){data, size}, &error);
	struct timeline *timeline = source ? timeline_open(&source, 1, NULL, &error) : NULL;

	while (timeline && timeline_next(timeline, &record, &error) == SOURCE_PIECE) {
		touch(record->payload);
		if (record->stack) {
			touch(record->stack->callchain);
			touch(record->stack->registers);
			touch(record->stack->memory);
		}
		for (size_t i = 0; i < record->counter_count; i++)
			sink = (uint8_t)record->counters[i].event->name[0];
		address_space_find(record->space, record->address);
	}
	timeline_close(timeline);
	return 0;
}

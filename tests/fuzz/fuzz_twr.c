/* A recording, through the reader and the timeline. */
#include "host/model/timeline.h"
#include "tests/fuzz/sealed_frames.h"

static void read_all(struct bytes file, const char *time)
{
	const struct selection selection = {.time = time};
	const struct record *record;
	struct error error;
	struct source *source = twr_open("fuzz.twr", file, &error);
	struct timeline *timeline = source ? timeline_open(&source, 1, &selection, &error) : NULL;

	while (timeline && timeline_next(timeline, &record, &error) == SOURCE_PIECE)
		continue;
	timeline_close(timeline);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO(buffer_free) struct buffer sealed = {0};

	if (size < FILE_HEADER_SIZE)
		return 0;
	buffer_add(&sealed, data, FILE_HEADER_SIZE);
	seal_frames(&sealed, (struct bytes){data + FILE_HEADER_SIZE, size - FILE_HEADER_SIZE});
	AUTO_FREE uint8_t *file = duplicate(sealed.data, sealed.size);

	read_all((struct bytes){file, sealed.size}, size % 4 ? NULL : "+0.5,+0.6");
	return 0;
}

/* Buffered writing of a command's results to a file, a pipe or the pager. */
#pragma once

#include "host/base/buffer.h"

/* Add to `buffer`, and call output_pace between lines or records. */
struct output {
	struct buffer buffer;
	const char *path; /* NULL for stdout */
	int fd;
	uint64_t written;
	bool terminal, colour;
	bool paged; /* set it after opening, to send a terminal's output to the pager */
	bool created, holds_old_contents;
	int failure; /* the errno of the first write that failed */
};

/* NULL or "-" is stdout. An input is refused. A file keeps its contents until the first write. */
bool output_open(struct output *output, const char *path, struct error *error);
/* Before writing secrets: makes the file private to its owner, even if it existed. */
bool output_make_private(struct output *output, struct error *error);
/* Each is false once writing has failed. */
bool output_flush(struct output *output);
/* Writes without going through the buffer, so flush that first. */
bool output_write(struct output *output, struct bytes bytes);
static inline bool output_pace(struct output *output)
{
	return output->buffer.size < 256 * KIB || output_flush(output);
}
/* Before closing, after a failure: if there is no output, the file stays as it was. */
void output_abandon(struct output *output);
/* A pipe that its reader closed is no failure. */
bool output_close(struct output *output, struct error *error);

/* Reads the pages of one ftrace buffer and CPU as a stream of records. */
#pragma once

#include "host/model/stream.h"

/* Returns the stream that got the pages; NULL if they name no known buffer or possible CPU. */
struct stream *page_stream_add(struct target *target, const struct piece *piece);
/* Finds the next record of a stream that had none. */
void page_stream_wake(struct stream *base);
/* Moves past the next record. False if that one is not selected, and `record` is then not set. */
bool page_stream_take(struct stream *base, struct record *record);
void page_streams_free(struct target *target);

/* Runs a file's reader on its own thread, so that paging and decompression overlap the rest. */
#pragma once

#include "host/sources/source.h"

struct read_ahead;

typedef enum source_status piece_reader(struct source *, struct piece *, struct error *);

/* NULL if no thread can be started. The source is the thread's until it is stopped. */
struct read_ahead *read_ahead_start(struct source *source, piece_reader *read);
enum source_status read_ahead_next(struct read_ahead *ahead, struct piece *piece,
				   struct error *error);
void read_ahead_stop(struct read_ahead *ahead);

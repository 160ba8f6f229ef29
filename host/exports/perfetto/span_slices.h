/* Draws the spans whose events Perfetto does not pair by itself. */
#pragma once

#include "host/exports/perfetto/tracks.h"

/* Set `writer` and leave the rest zero. */
struct span_slices {
	struct writer *writer;
	struct map lanes; /* by the first lane's track */
};

void span_slices_attach(struct span_slices *slices);
void span_slices_free(struct span_slices *slices);

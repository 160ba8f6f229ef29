/* Tells from a target's tracking records which processes still matter, and drops the others'. */
#pragma once

#include "common/frame.h"
#include "host/base/buffer.h"
#include "host/base/map.h"

/* Of one target. All zero but the byte order is empty. */
struct census {
	bool big_endian;
	struct map processes; /* by pid */
	uint64_t latest;      /* the time of the last fork or exit */
};

/* `payload` is a TRACKING frame's, here and below. */
void census_count(struct census *census, struct cursor payload);
/* Needed are the processes that had not ended before this time, and their ancestors. */
void census_mark_needed(struct census *census, uint64_t time);
bool census_needs(const struct census *census, uint32_t pid);
/* Appends the payload without the records of the others. */
void census_keep_needed(const struct census *census, struct cursor payload, struct buffer *kept);
void census_forget_unneeded(struct census *census);
void census_free(struct census *census);

/* What `info` has gathered, and its two ways of printing that. */
#pragma once

#include "host/views/info/info.h"

/* What is known once every record is read. */
struct info_facts {
	struct timeline *timeline;
	uint64_t first_time, last_time, records;
	const char *tick_clock; /* set if those times are its ticks */
	struct target *const *targets;
	size_t target_count;
	const struct image_status *images;
	size_t image_count;
	struct buffer crashes; /* as they are to be printed */
};

/* Other tools' files describe every event of the kernel, recorded or not. */
bool info_lists_event(const struct info_facts *facts, const struct event *event);

void info_print_text(struct buffer *out, const struct info_facts *facts);
void info_print_json(struct buffer *out, const struct info_facts *facts);

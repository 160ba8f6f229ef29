/* Tells of a target's crashes on stderr while it is being recorded. */
#pragma once

#include "host/capture/session.h"
#include "host/images/images.h"
#include "host/model/timeline.h"

struct crash_news;

/* The timeline is the session's. All three must outlive the result. */
struct crash_news *crash_news_new(struct session *session, struct timeline *timeline,
				  const struct image_options *images);
void crash_news_note(struct crash_news *news, const struct record *record);
/* Prints those that are new, unless files that their stacks may need are still being fetched. */
void crash_news_tell(struct crash_news *news);
/* Prints the rest, and how many were left out. */
void crash_news_finish(struct crash_news *news);
void crash_news_free(struct crash_news *news);

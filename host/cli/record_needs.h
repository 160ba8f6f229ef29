#pragma once

#include "host/capture/session.h"
#include "host/images/images.h"
#include "host/model/record.h"

/*
 * Watches one target's records go by, to fetch only the symbols, types and files that reading them
 * will need.
 */
struct record_needs;

struct record_needs *record_needs_new(struct session *session, const struct image_options *images);
void record_needs_note(struct record_needs *needs, const struct record *record);
/* Fetches what has been needed for at least this long. The records' timeline must still be open. */
void record_needs_meet(struct record_needs *needs, uint64_t age);
/* The same for everything, once the recording has ended. */
void record_needs_meet_last(struct record_needs *needs);
void record_needs_free(struct record_needs *needs);

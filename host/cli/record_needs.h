/*
 * Watches one target's records go by, to fetch only the symbols, types and files that reading them
 * will need.
 */
#pragma once

#include "host/capture/session.h"
#include "host/images/images.h"
#include "host/model/record.h"

struct record_needs;

struct record_needs *record_needs_new(struct session *session, const struct image_options *images);
/* Starts to fetch the record's programs, and never waits. */
void record_needs_note(struct record_needs *needs, const struct record *record);
/*
 * Adds the kernel's symbols and types once they are needed, and waits for them. False while the
 * names of kernel code that is new since are on their way.
 */
bool record_needs_meet(struct record_needs *needs);
/* Waits for everything, once the recording has ended. */
void record_needs_meet_last(struct record_needs *needs);
void record_needs_free(struct record_needs *needs);

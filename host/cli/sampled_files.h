/*
 * Starts to fetch a target's program or library when a sample or a stack first passes through it,
 * while the target is still there to send it.
 */
#pragma once

#include "host/capture/session.h"
#include "host/images/images.h"
#include "host/model/record.h"

struct sampled_files;

struct sampled_files *sampled_files_new(struct session *session,
					const struct image_options *images);
/* Never waits. transfers_are_pending tells when the files have come. */
void sampled_files_note(struct sampled_files *files, const struct record *record);
void sampled_files_free(struct sampled_files *files);

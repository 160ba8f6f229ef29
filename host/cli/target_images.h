/* Joins the capture's view of a target's files to the stage that understands them. */
#pragma once

#include "host/capture/capture.h"
#include "host/images/probe/probe.h"

/* The options must outlive the resolver. */
struct probe_resolver target_probe_resolver(struct image_options *images);
/* `program` is as in struct probe_target. */
struct prober *target_prober_new(struct session *session, const struct image_options *images,
				 const char *program);
bool target_can_probe(const struct session *session, const struct probe_request *request,
		      struct error *error);
/* Whether the host lacks the file, and the target can send it. */
bool target_image_is_wanted(const struct session *session, const struct image_options *images,
			    const struct mapped_file *file);
/* Starts to copy a wanted file into the image store. The capture's loop does the rest, or warns. */
void target_image_fetch(struct session *session, const char *path, const tw_FileIdentity *identity);

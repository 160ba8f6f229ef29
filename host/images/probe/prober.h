/* Opens what probes go into, and keeps it for the next probe of the same target. */
#pragma once

#include "host/images/probe/loader.h"
#include "host/images/probe/place.h"
#include "host/images/probe/subject.h"

struct prober {
	struct probe_target target;
	struct finder finder;
	struct arena arena;
	VECTOR(struct image *) images;
	struct map copies;	   /* a copy_list for each image whose DWARF was read */
	struct kallsyms *kallsyms; /* NULL until it is needed */
	struct symbols running;
};

/* The image must have a binary. */
struct subject subject_of_file(struct image *image, const tw_Target *target, struct arena *arena);
bool prober_open_file(struct prober *prober, const char *object, struct subject *subject,
		      struct error *error);
/* The part of the kernel that the place lies in, with its image if DWARF is needed or was given. */
bool prober_open_kernel(struct prober *prober, const struct place *place, bool needs_source,
			struct subject *subject, struct error *error);
/* Gives a subject its DWARF, if it has any, which takes time. */
void prober_read_source(struct prober *prober, struct subject *subject);

/* Makes the annotation of one stretch of code from the hits in it. */
#pragma once

#include "host/analyses/annotate/annotation.h"

/* What all annotations share. Set the sources' options and leave the rest zero. */
struct annotator {
	struct source_files sources;
	struct disassembler *disassembler;
};

/* The hits of one measure in one real function. */
struct hit_group {
	const struct label *label; /* the function that was asked for */
	const char *inlined;	   /* its frames' name if only its inlined copies are wanted */
	uint64_t start, end;	   /* in the image; equal if they are not known */
	VECTOR(const struct hit *) hits;
};

/* The annotator must outlive the annotation, which is to be freed even after a failure. */
bool annotator_fill(struct annotator *annotator, struct hit_group *group,
		    struct annotation *annotation, struct error *error);
void annotator_free(struct annotator *annotator);
void annotation_free(struct annotation *annotation);

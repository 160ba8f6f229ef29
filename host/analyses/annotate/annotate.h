/* Picks the functions that a name stands for among a profile's hits, and annotates each. */
#pragma once

#include "host/analyses/annotate/annotator.h"

/* By measure, and then the costliest first. All zero is empty. */
struct annotations {
	VECTOR(struct annotation) all;
};

/*
 * After labels_tell_apart, any number of times. `pattern` is as for label_matches. Where the
 * function is inlined, its part of each caller is an annotation of its own.
 */
bool annotate(struct annotator *annotator, struct hits *hits, const char *pattern,
	      struct annotations *annotations, struct error *error);
void annotations_free(struct annotations *annotations);

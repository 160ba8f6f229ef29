/* Different functions of one name: which are the same, what to call each, and which match. */
#pragma once

#include "host/base/buffer.h"
#include "host/model/definition.h"

/* The function of a name in one module. Its definition's file is as namesake_clean_path gives it.
 */
struct namesake {
	const char *module;
	struct definition definition;
	struct namesake *partner; /* see namesakes_pair */
};

typedef VECTOR(struct namesake *) namesake_list;

/* Appends the path without "." and "..", so that two ways to one header compare equal. */
void namesake_clean_path(struct buffer *out, const char *path);
/* False only if the two are known to differ. */
bool definitions_may_be_same(const struct definition *a, const struct definition *b);
/* Appends the least that sets one apart from the others in its module: "a.c", "main.cc:12". */
void namesake_add_qualifier(struct buffer *out, const struct namesake *one,
			    const namesake_list *all);
/*
 * Sets the partners between two builds, in which files, lines and modules may all have moved. An
 * old one without a partner gets its module's new name.
 */
void namesakes_pair(const namesake_list *old, const namesake_list *new);

const char *path_last_part(const char *path);

#pragma once

#include "host/views/profile/weights.h"

enum profile_key {
	BY_FUNCTION,
	BY_LINE,
	BY_MODULE,
	BY_THREAD,
	BY_CPU
};

enum label_kind {
	LABEL_CODE,
	LABEL_STATE,	 /* under the innermost frame: what a task did off the CPU */
	LABEL_GROUP,	 /* above the outermost frame: a command, thread or CPU */
	LABEL_INCOMPLETE /* stands for the callers that are not known */
};

/* What a row or a node is called. Equal labels have equal addresses. */
struct label {
	uint32_t index; /* dense */
	enum label_kind kind;
	const char *name, *module; /* the module may be "" */
	bool inlined, kernel;
	const struct label *plain; /* the same but not inlined; else itself */
};

/* Labels outlive their recording. Set the first three members and leave the rest zero. */
struct labels {
	enum profile_key key;
	bool fold_kernel; /* its frames become one */
	/* Leaves out what differs between two runs: thread numbers, directories, binaries' names.
	 */
	bool comparable;
	VECTOR(struct label *) all;
	struct interner texts, keys;
	VECTOR(const struct label *) by_frame;
	struct map groups;
	struct buffer scratch;
	VECTOR(const struct label *) path;
};

/* Outermost first. */
struct label_path {
	const struct label *const *labels;
	size_t count;
};

const struct label *labels_get(struct labels *labels, enum label_kind kind, const char *name);
/* Starts with the stack's group. Valid until the next call. */
struct label_path labels_path(struct labels *labels, const struct weighted_stack *weighted);
/* Call it between two recordings. */
void labels_forget_recording(struct labels *labels);
void labels_free(struct labels *labels);

/* The module without its directory. */
const char *label_module_name(const struct label *label);

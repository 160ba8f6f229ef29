/* Names the rows and nodes of a profile, with one label for each function. */
#pragma once

#include "host/analyses/profile/namesakes.h"
#include "host/analyses/profile/weighted_stack.h"

enum profile_key {
	BY_FUNCTION,
	BY_LINE,
	BY_ADDRESS,
	BY_MODULE,
	BY_THREAD, /* from here on, they are groups */
	BY_PROCESS,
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
	const char *name, *module;	    /* the module may be "" */
	const char *bare_name;		    /* without what labels_tell_apart adds */
	const char *short_name;		    /* the same as `name` until labels_shorten */
	struct labelled_function *function; /* NULL for anything else */
	/* What the name was made from. */
	const char *subject; /* the function or command that it begins with; or NULL */
	const char *file;    /* of a line; or NULL */
	int64_t number;	     /* that line, else an offset, address, thread, process or CPU; or -1 */
	bool inlined, kernel;
	const struct label *plain; /* the same but not inlined; else itself */
};

/* Labels outlive their recording. Set the first three members and leave the rest zero. */
struct labels {
	enum profile_key key;
	bool fold_kernel;   /* the kernel's frames become one */
	bool comparable;    /* leaves out thread numbers, which differ between two runs */
	unsigned recording; /* 0, or 1 after labels_forget_recording */
	VECTOR(struct label *) all;
	struct interner texts, keys, family_keys;
	VECTOR(struct family *) families;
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
/* The label of a frame, as in a path. */
const struct label *labels_of_frame(struct labels *labels, const struct target *target,
				    const struct stack_frame *frame);
/* Before names are shown: gives those that a module has several of a suffix, as "process (a.c)". */
void labels_tell_apart(struct labels *labels);
/* By its whole or short name, with or without the lists in it, or by a glob. Never a group. */
bool label_matches(const struct label *label, const char *pattern);
/* Of a label that has a function. */
const struct definition *label_definition(const struct label *label);
/* Whether another module of the target has a function of this name. */
bool label_has_namesake_elsewhere(const struct label *label);
/*
 * After two recordings, in place of labels_tell_apart: for each label by index, the one to show it
 * under, which for a function of the first recording is its match in the second. Free the result.
 */
const struct label **labels_match_recordings(struct labels *labels);
/* Call it between two recordings. */
void labels_forget_recording(struct labels *labels);
void labels_free(struct labels *labels);

/* The module without its directory. */
const char *label_module_name(const struct label *label);

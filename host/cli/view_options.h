#pragma once

#include "host/cli/options.h"
#include "host/views/analysis.h"

/* What the reading commands share. All zero is the default. */
struct view_options {
	VECTOR(const char *) inputs;
	const char *output;
	struct selection selection;
	struct image_options images;
	unsigned max_stack;
	unsigned synth_callchain; /* frames; 0 for none */
	bool strict;
	/* Set by a view that needs every record; it calls timeline_selects itself. */
	bool read_everything;
	/* Set by a live command, in place of inputs. */
	struct source *live;
	/* Set to call view_run again afterwards, which then leaves the options unfreed. */
	bool keep;
	/* Set if the output is not text, which is then neither paged nor sent to a terminal. */
	bool binary;
};

/* Refuses an -o that is this input. */
bool view_check_output(const struct view_options *options, const char *input, struct error *error);
/* May be called again. */
void view_options_free(struct view_options *options);

/* -i, -o, --strict, --max-stack and the selectors; settings: struct view_options. */
extern const struct option_row view_option_rows[];
/* --sysroot, --debug-dir, --vmlinux, --kallsyms; settings: struct image_options. */
extern const struct option_row image_option_rows[];
/* --format and --wall; settings: struct report_settings. */
extern const struct option_row report_option_rows[];

/*
 * Opens the inputs (with `files`, which may be NULL) and the output, runs the view, sums up losses
 * and incomplete stacks on stderr, frees everything, and returns the exit status.
 */
int view_run(struct view_options *options, const struct operands *files,
	     bool (*view)(struct analysis *, void *settings, struct error *), void *settings,
	     struct error *error);

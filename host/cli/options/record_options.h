/* The options of the commands that reach targets: which targets, events and tasks. */
#pragma once

#include "host/capture/capture.h"
#include "host/cli/options/options.h"

/* What the commands that reach targets share. All zero is the default. */
struct record_options {
	/* Options go here. Each -t files it away and starts again from `shared`. */
	struct target_options current;
	struct target_options shared;
	struct capture_options capture;
	struct arena arena;
	bool named_target; /* a -t was given */
};

/* The settings of each are struct record_options. */
extern const struct option_row target_option_rows[];  /* -t, --key-file, ... */
extern const struct option_row event_option_rows[];   /* -e, --filter, -F, -g, --max-stack, ... */
extern const struct option_row counter_option_rows[]; /* -e alone */
extern const struct option_row scope_option_rows[];   /* -p, -a, -C, -d */
extern const struct option_row flight_option_rows[];  /* --last, --trigger, ... */

/* An applier for a duration above 0. */
bool option_span(void *setting, const char *value, struct error *error);

/* Parses the command line as options_parse does, and takes its operands as the traced command. */
bool record_options_parse(struct record_options *options, const struct usage *usage, int argc,
			  char **argv, struct error *error);
void record_options_free(struct record_options *options);

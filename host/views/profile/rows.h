/* What `profile` and `top` share: the choice of frames and names, and a row as JSON. */
#pragma once

#include "host/analyses/profile/pruning.h"

enum {
	SHORT_NAME_WIDTH = 60 /* leaves a row room for its numbers and its module */
};

struct row_options {
	struct pruning pruning;
	bool full_names;
	unsigned limit; /* 0 for all */
};

const char *profile_key_heading(enum profile_key key);
/* Opens the row's line and adds what it stands for. Its weights are for the caller to add. */
void row_open_json(struct buffer *out, const struct label *label, enum profile_key key);

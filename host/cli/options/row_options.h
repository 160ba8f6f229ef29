/* The options that choose a profile's frames, names and rows. */
#pragma once

#include "host/cli/options/options.h"
#include "host/views/profile/rows.h"

#define PROFILE_KEY_HELP "function, line, address, module, thread, process or cpu"

/* For a struct row_options, whose pruning must be freed. */
extern const struct option_row row_option_rows[];

bool option_profile_key(void *setting, const char *value, struct error *error);

/* What `tracewire --version` prints. */
#pragma once

#include "common/error.h"

bool print_version(struct error *error);

/* Refuses options that an agent would ignore or misread, since it is old or was built without. */
#pragma once

#include "host/capture/options.h"

/* `features` are those of its Hello. */
bool abilities_check(const struct target_options *target, uint32_t features, struct error *error);

#pragma once

/* What the target held before the first record: modules, kernel symbols, task names and maps. */

#include "agent/scope.h"

/* Call once changes are being tracked, so that nothing falls between this and the records. */
void snapshot_send(const struct scope *scope, bool all_names);
/* Sends the kernel's modules and symbols again if they have changed. */
void snapshot_follow_modules(const struct scope *scope);

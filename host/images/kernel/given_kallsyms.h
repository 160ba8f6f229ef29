/* Decides for each target whether --kallsyms names its addresses, in stacks and in event text. */
#pragma once

#include "host/images/images.h"

/*
 * Call it before a target's records are printed. perf.data says where its kernel lay only among its
 * records, so call it also for each record of a target that has such mappings; the first decides.
 */
void given_kallsyms_check(struct images *images, struct target *target);

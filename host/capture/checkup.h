/* Finds out what a target can record, for `tracewire doctor`. */
#pragma once

#include "host/capture/session.h"

/* Tries each thing that a target may be able to do. `need` is NULL for one that works. */
void checkup_run(struct session *session,
		 void (*report)(void *context, const char *subject, const char *need),
		 void *context);

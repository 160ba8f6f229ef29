#pragma once

/* Fills in why a request is refused. */

#include "common/wire.pb.h"

/* The agent only states facts; the host words the message. Takes errno, and returns false. */
bool refuse(tw_Failure *failure, tw_Failure_Kind kind, const char *subject);
/* Takes the Kconfig symbol. */
bool refuse_not_built_in(tw_Failure *failure, const char *symbol);

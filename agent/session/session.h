#pragma once

/* One recording, from its set-up to putting the target back. */

#include "agent/request.h"

/* Records as the request says, and puts the target back. False if it was refused or cut off. */
bool session_run(const struct request *request, tw_Failure *failure);

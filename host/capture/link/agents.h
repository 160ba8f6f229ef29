/* Finds the installed agent that suits a target's architecture. */
#pragma once

#include "common/error.h"

/* The agent for a machine as `uname -m` names it, or for this one if NULL. The caller frees it. */
char *agent_find(const char *machine, struct error *error);

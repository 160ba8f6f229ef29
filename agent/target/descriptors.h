#pragma once

/* Sends what the traced processes have open, and the system calls that they are waiting in. */

#include "agent/scope.h"

void descriptors_send(const struct scope *scope);

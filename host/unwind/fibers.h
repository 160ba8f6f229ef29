/* Recognises the root of a fiber's stack: the code to which makecontext has its function return. */
#pragma once

#include "host/unwind/arch.h"

bool is_fiber_root(const struct arch *arch, const struct code *code);

/* Keeps an output from replacing a file that the command reads, under whichever name or link. */
#pragma once

#include "common/error.h"

/* Call it before the outputs are opened, and before threads start. `path` need not exist. */
void protect_input(const char *path);
/*
 * Refuses a protected file. Also refuses programs, debug files and JIT maps, which tracewire never
 * writes: which of them a recording needs is known only once its output has begun.
 */
bool check_overwrite(const char *path, struct error *error);

/* Makes a closed or full stdin, stdout or stderr an error, never another file's business. */
#pragma once

#include "common/error.h"

/*
 * Call it before anything is opened. A closed stream's number is taken, or the next file would get
 * it and receive what is printed. Using the stream still fails, here and in child processes.
 */
bool reserve_standard_streams(struct error *error);
/* Flushes what went through stdio. Returns `status`, or says why that failed and returns 1. */
int finish_stdout(int status);

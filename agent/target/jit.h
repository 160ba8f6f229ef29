#pragma once

#include <stdint.h>

/* The perf-PID.map files in which processes name the code that they generate. */

/* For a process that maps such code, while it lives. */
void jit_note(uint32_t pid);
void jit_send_maps(void);
void jit_forget(void);

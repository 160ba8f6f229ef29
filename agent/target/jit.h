#pragma once

/* The perf-PID.map files in which processes name the code that they generate. */

#include <stdint.h>

/* For a process that maps such code, while it lives. Sends what its map holds so far. */
void jit_note(uint32_t pid);
/* Sends what each map has gained. A map that has not changed costs one system call. */
void jit_send_maps(void);
void jit_forget(void);

#pragma once

/* Follows the processes that generate code, and sends their perf-PID.map and jit-PID.dump files. */

#include "common/wire.pb.h"

/* Takes any executable map. Of a process that generates code, sends what its files hold so far. */
void jit_note_map(const tw_Map *map, const char *path);
void jit_note_fork(uint32_t parent_pid, uint32_t pid);
/* Sends the code at a sample's address, if that is generated. */
void jit_note_sample(uint32_t pid, uint64_t address, uint64_t time);
/* Sends what each file has gained. A file that has not changed costs one system call. */
void jit_send_maps(void);
void jit_forget(void);

/*
 * Reads a target's kernel symbols again when a record shows code that they may not name: a module
 * that was loaded since, or a BPF program. Nothing here waits.
 */
#pragma once

#include "host/capture/kernel_files.h"
#include "host/model/record.h"

struct new_kernel_code {
	struct symbols_update update;
	struct map pages, chunks; /* that were seen outside the known code */
	bool may_have_new_module, hit_transient_code;
	uint64_t next_reading; /* transient code, such as BPF programs, may keep coming */
	unsigned doublings;
};

void new_kernel_code_note(struct new_kernel_code *code, const struct record *record);
/* Starts the next transfer that the records call for. True while one is on its way. */
bool new_kernel_code_follow(struct new_kernel_code *code);
/* Puts off the next reading for transient code, by twice as long each time. */
void new_kernel_code_rest(struct new_kernel_code *code);
void new_kernel_code_free(struct new_kernel_code *code);

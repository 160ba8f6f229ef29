/*
 * Reads a target's kernel symbols again when a record shows code that they may not name: a module
 * that was loaded since, or a BPF program from before the recording. Nothing here waits.
 */
#pragma once

#include "host/capture/kernel_files.h"
#include "host/capture/some_symbols.h"
#include "host/model/record.h"

struct new_kernel_code {
	struct symbols_update update;
	struct some_symbols *some_symbols; /* if set, it is told of every address instead */
	struct map pages;		   /* that were seen outside the known code */
	bool may_have_new_module, hit_unknown_code;
	bool has_read; /* later BPF programs announce themselves, so once is enough for those */
};

void new_kernel_code_note(struct new_kernel_code *code, const struct record *record);
/* Starts the next transfer that the records call for. True while one is on its way. */
bool new_kernel_code_follow(struct new_kernel_code *code);
void new_kernel_code_free(struct new_kernel_code *code);

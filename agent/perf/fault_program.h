#pragma once

/*
 * The BPF program that runs as a fatal signal is delivered, while the thread's memory is still
 * there. It saves the fault address and the stack in two array maps, at the thread's id modulo
 * their size.
 */

#include "common/wire.pb.h"

enum {
	SAVED_ADDRESSES = 1024,
	SAVED_STACKS = 4,
	/* The stack is copied in these steps, so that a page that is absent leaves only zeros. */
	SAVED_STACK_STEP = 4096,
	SAVED_STACK_SIZE = 17 * SAVED_STACK_STEP,
};

struct saved_address {
	uint64_t address, tid;
};

struct saved_stack {
	/* Both ids are written before the rest, which is therefore whole if they agree. */
	uint64_t tid, start, size;
	uint8_t memory[SAVED_STACK_SIZE];
	uint64_t tid_again;
};

/* Each returns a descriptor, or -1. The program runs until its descriptor is closed. */
int fault_map_create(uint32_t value_size, uint32_t count);
int fault_program_attach(const tw_Target *target, int addresses, int stacks);
bool fault_map_read(int map, uint32_t index, void *value);

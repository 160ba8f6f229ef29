#pragma once

/*
 * The memory that the agent shares with the preloaded library: a header, and then a ring for each
 * process. Both ends may differ in word size, and the agent trusts none of it.
 */

#include <fcntl.h>

#include "common/heap_calls.h"

enum {
	/* The command inherits both, so they outlast the agent and need no folder. */
	HEAP_LIBRARY_FD = 201,
	HEAP_RINGS_FD = 202,
	HEAP_RINGS_SEALS = F_SEAL_SEAL | F_SEAL_SHRINK | F_SEAL_GROW,
	HEAP_MAGIC = 0x74774831, /* changes with this layout */
	HEAP_HEADER_SIZE = 64 << 10,
	/* A record never wraps around: it runs on into this room after the ring. */
	HEAP_RING_SLACK = 128 << 10,
	HEAP_PIECE_SIZE = 64,
};

/* A record of a ring. An allocation goes on with a struct heap_stack and its pieces. */
struct heap_call {
	uint64_t time, address, size;
	uint32_t tid;
	uint16_t step, function;
};

struct heap_stack {
	uint64_t stack_pointer, program_counter;
	uint16_t size; /* of the dump, from the stack pointer on */
	uint16_t piece_count;
	uint16_t lane;
	uint16_t is_cut; /* the stack goes on beyond the dump */
};

/* A part of a stack that differs from its lane, still unfiltered. */
struct heap_piece {
	uint64_t address;
	uint8_t bytes[HEAP_PIECE_SIZE];
};

/* Each end writes to a cache line of its own. */
struct heap_ring_state {
	_Alignas(64) _Atomic uint32_t pid; /* 0: free */
	_Atomic uint32_t head;
	_Atomic uint32_t lost;	     /* calls since the last record */
	_Atomic uint32_t superseded; /* by exec */
	uint32_t is_32_bit;
	_Alignas(64) _Atomic uint32_t tail;
};

struct heap_header {
	uint32_t magic, ring_size;
	uint64_t distance;
	uint32_t dump_size;
	_Atomic uint32_t closed;
	_Atomic uint32_t unrecorded; /* processes that got no ring */
	char pid_namespace[36];	     /* in any other, a process has numbers that the agent lacks */
	struct heap_ring_state rings[HEAP_RINGS];
};

_Static_assert(sizeof(struct heap_header) <= HEAP_HEADER_SIZE, "the rings follow the header");

static inline size_t heap_ring_offset(uint32_t ring_size, unsigned ring)
{
	return HEAP_HEADER_SIZE + (size_t)ring * (ring_size + HEAP_RING_SLACK);
}

#pragma once

/*
 * The data of a HeapCalls message, in the target's byte order and without padding. Each call is a
 * struct heap_call. An allocation goes on with a struct heap_stack and the changes to its dump.
 */

#include <stdbool.h>
#include <stdint.h>

/* Recordings store the numbers of these two. */
enum heap_step {
	HEAP_START,    /* the first call of a process, or of a program after exec */
	HEAP_ALLOCATE, /* with the address 0: a resize failed, and undoes the thread's last release
			*/
	HEAP_RELEASE,
	HEAP_LOSS, /* only between the library and the agent; `size` counts the calls */
};

enum heap_function {
	HEAP_MALLOC,
	HEAP_CALLOC,
	HEAP_REALLOC,
	HEAP_MEMALIGN,
	HEAP_FREE,
	/* These work on ranges of pages. */
	HEAP_MMAP,
	HEAP_MREMAP,
	HEAP_MUNMAP,
};

struct heap_call {
	uint64_t time, address, size;
	uint32_t tid;
	uint16_t step, function;
};

/*
 * A thread's stack changes little between two allocations, so only the changes travel. A lane is
 * the copy that they apply to. It holds each byte at its address modulo HEAP_LANE_SIZE.
 */
struct heap_stack {
	uint64_t stack_pointer, program_counter;
	uint16_t size; /* of the dump, from the stack pointer on */
	uint16_t change_count;
	uint8_t lane;
	uint8_t sequence; /* counts the lane's stacks, to show a gap */
	uint8_t is_cut;	  /* the stack goes on beyond the dump */
	uint8_t is_fresh; /* the lane is zeroed first */
};

enum {
	HEAP_RINGS = 256,
	HEAP_LANES = 16, /* of each ring */
	HEAP_LANE_SIZE = 64 << 10,
	HEAP_LANE_WORDS = HEAP_LANE_SIZE / sizeof(uint64_t),
	/* With its registers it still fits in a perf sample. */
	HEAP_LARGEST_DUMP = 60 << 10,
	/* A change is a word's 16-bit index in the lane and, without this bit, its eight bytes. */
	HEAP_CHANGE_TO_ZERO = 1 << 15,
};

/* Files are not the heap, and a reservation that nothing may touch holds no memory. */
static inline bool heap_mapping_holds_memory(unsigned protection, bool is_anonymous)
{
	return protection && is_anonymous;
}

/* The library's mapping has this in its path. */
#define HEAP_LIBRARY_NAME "libtracewire-heap.so"

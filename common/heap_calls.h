#pragma once

/* The numbers in the data of a HeapCalls message, which docs/protocol.md lays out. */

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

/* A call's first byte is its step, its function and these. */
enum {
	HEAP_FUNCTION_SHIFT = 2,
	HEAP_OTHER_THREAD = 1 << 5, /* its id follows */
	HEAP_FIRST_CALL = 1 << 6,   /* of its message: its differences are from 0 */
};

/*
 * A thread's stack changes little between two allocations, so only the changes travel. A lane is
 * the copy that they apply to. It holds each byte at its address modulo HEAP_LANE_SIZE.
 */
enum {
	HEAP_RINGS = 256,
	HEAP_LANES = 16, /* of each ring */
	HEAP_LANE_SIZE = 64 << 10,
	HEAP_LANE_WORDS = HEAP_LANE_SIZE / sizeof(uint64_t),
	/* With its registers it still fits in a perf sample. */
	HEAP_LARGEST_DUMP = 60 << 10,
	/* Beside a lane's number. */
	HEAP_DUMP_IS_CUT = 1 << 4,
	HEAP_LANE_IS_FRESH = 1 << 5, /* it and its cache are zeroed first */
};

/* A change is a word's index in the lane, with one of these above it. Without any, it becomes 0. */
enum {
	HEAP_CHANGE_SHIFT = 13,
	HEAP_CHANGE_LITERAL = 1,
	HEAP_CHANGE_CACHED = 4, /* plus the top two bits of the slot */
	HEAP_CACHE_BITS = 10,
};

static inline unsigned heap_cache_slot(uint64_t word)
{
	return (uint32_t)(word ^ word >> 32) * 0x9e3779b1U >> (32 - HEAP_CACHE_BITS);
}

/* Files are not the heap, and a reservation that nothing may touch holds no memory. */
static inline bool heap_mapping_holds_memory(unsigned protection, bool is_anonymous)
{
	return protection && is_anonymous;
}

/* The library's mapping has this in its path. */
#define HEAP_LIBRARY_NAME "libtracewire-heap.so"

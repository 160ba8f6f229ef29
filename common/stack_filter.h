#pragma once

/*
 * Zeroes the words of a stack dump that unwinding cannot use: all that point neither into code nor
 * into the stack. They hold the program's secrets, and their changes are most of a sample's bytes.
 */

#include "common/perf_sample.h"

enum {
	CODE_CHUNK_BITS = 16,
	CODE_CHUNK_SLOTS = 1 << 13,
	CODE_PAGE_BITS = 12,
	CODE_PAGE_SLOTS = 1 << 9,
};

/* Addresses that hold code. All zero is empty. */
struct code_set {
	struct code_span {
		uint64_t start, end;
	} * spans; /* in order, and apart */
	size_t count, capacity;
	/* These two spare most words a search: chunks that may hold code, and pages that do. */
	bool chunks[CODE_CHUNK_SLOTS];
	uint64_t pages[CODE_PAGE_SLOTS];
};

/* False without memory. */
bool code_set_add(struct code_set *set, uint64_t start, uint64_t end);
void code_set_clear(struct code_set *set);

struct stack_filter {
	struct code_set *code;
	uint64_t stack_pointer;
	/* The goroutine's stack, if known: pointers into it are kept, and the dump ends with it. */
	struct code_span goroutine;
	uint64_t counts; /* a bit for each register in which a number may size a frame */
	uint64_t whole;	 /* a bit for each register that is kept, whatever it holds */
	bool big_endian;
	bool is_32_bit;	     /* the process */
	bool signs_pointers; /* as arm64 does, in the bits above the address space */
};

/* For the next sample's filter. Empty unless this one is a second dump. */
struct code_span goroutine_told_by(const tw_PerfAttr *attr, const struct perf_sample *sample,
				   bool big_endian);

/* May work in place. */
void filter_stack(const struct stack_filter *filter, struct bytes dump, uint8_t *out);
/*
 * Copies a sample's record with its dump, registers and call chain filtered. The unused part of the
 * dump, which sample_pack skips, is not written.
 */
void filter_sample(const struct stack_filter *filter, struct bytes record,
		   const struct perf_sample *sample, uint8_t *copy);

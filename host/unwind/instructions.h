/* What an architecture tells of its instructions, so that code without tables can be followed. */
#pragma once

#include "host/unwind/path.h"

enum {
	LONGEST_INSTRUCTION = 16
};

enum flow {
	FLOW_ON,
	FLOW_JUMP,
	FLOW_BRANCH, /* may jump */
	FLOW_CALL,
	FLOW_RETURN,   /* to the address in the link register, as a tail call does in the end */
	FLOW_INDIRECT, /* through the path's table if it has one, else perhaps a tail call */
	FLOW_TRAP,
	FLOW_LOST,
};

struct instruction {
	enum flow flow;
	unsigned size;
	int64_t distance; /* of a jump, branch or call, from this instruction; 0 if unknown */
};

struct instruction_set {
	/* Applies an instruction to the path. `code` has LONGEST_INSTRUCTION bytes. */
	struct instruction (*decode)(struct path *path, const uint8_t *code);
	/* Whether one that is no plain branch may be skipped. May be NULL. */
	bool (*is_conditional)(const struct path *path, const uint8_t *code);
	/* Whether these are surely a function's first instructions. May be NULL. */
	bool (*starts_function)(const uint8_t *code);
	/* Whether interrupted code is Thumb. NULL where addresses have no mode bit. */
	bool (*guess_mode_bit)(const struct code *code);
	uint32_t preserved; /* a bit for each slot that calls keep, without the stack pointer */
	uint8_t direct_call_size;
	uint8_t frame_slots[2]; /* the frame pointer, by mode bit */
	/* The decoder notes every write to a register, so functions need no symbols. */
	bool is_thorough;
	/* Start-up code jumps to the first function, with a return address of zero. */
	bool starts_by_jump;
	/* What a new thread does with the result of its function. Ends with an empty one. */
	const struct bytes *thread_exits;
};

#define CODE_BYTES(code)                                                                           \
	{                                                                                          \
		(const uint8_t *)(code), sizeof(code) - 1                                          \
	}

static inline uint32_t bits(uint32_t word, unsigned lowest, unsigned count)
{
	return word >> lowest & ((UINT32_C(1) << count) - 1);
}

static inline int64_t signed_bits(uint32_t word, unsigned lowest, unsigned count)
{
	int64_t sign = INT64_C(1) << (count - 1);

	return (bits(word, lowest, count) ^ sign) - sign;
}

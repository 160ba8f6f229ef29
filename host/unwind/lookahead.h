/* Works out a rule from a function's instructions. */
#pragma once

#include "host/unwind/arch.h"

/*
 * Finds a rule without tables, by following the code to the function's return and noting what that
 * does to the stack; or, if it never returns, from its start. An architecture decodes only the
 * instructions that matter for this.
 */
struct path;

enum flow {
	FLOW_ON,
	FLOW_JUMP,
	FLOW_BRANCH, /* may jump */
	FLOW_CALL,
	FLOW_RETURN, /* to the address in the link register, as a tail call does in the end */
	FLOW_LOST,
};

struct instruction {
	enum flow flow;
	unsigned size;
	int64_t distance; /* of a jump or branch, from this instruction */
};

/* `code` has at least 6 bytes. */
typedef struct instruction instruction_decoder(struct path *path, const uint8_t *code);

bool lookahead_rule(const struct arch *arch, instruction_decoder *decode, const struct code *code,
		    struct rule *rule);

/* For decoders. Slots are below PC_SLOT. */
void path_add(struct path *path, unsigned to, unsigned from, int64_t amount);
void path_store(struct path *path, unsigned slot, unsigned base, int64_t offset);
void path_load(struct path *path, unsigned slot, unsigned base, int64_t offset);
void path_forget(struct path *path, unsigned slot);

static inline uint32_t bits(uint32_t word, unsigned lowest, unsigned count)
{
	return word >> lowest & ((UINT32_C(1) << count) - 1);
}

static inline int64_t signed_bits(uint32_t word, unsigned lowest, unsigned count)
{
	int64_t sign = INT64_C(1) << (count - 1);

	return (bits(word, lowest, count) ^ sign) - sign;
}

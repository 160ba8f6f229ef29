/* Decodes the ARM instruction set, and the parts of it that Thumb-2 encodes in the same way. */
#pragma once

#include "host/unwind/instructions.h"

enum {
	IP = 12,
	SP = 13,
	LR = 14,
	PC = 15,
	WORD = 4,
	ALWAYS = 14, /* the condition of most ARM instructions */
};

/* A load or store of one register or of two. */
struct transfer {
	bool loads;
	bool whole_words; /* else only what it overwrites matters */
	bool before;	  /* the offset applies before the access, not after it */
	bool writes_back;
	unsigned base, first, second; /* `second` is PC for none */
	int64_t offset;
};

struct instruction arm_decode(struct path *path, const uint8_t *code);
bool arm_is_call(uint32_t word);

/* What the program counter reads as in an address. */
uint64_t arm_pc_value(const struct path *path);
enum flow arm_transfer(struct path *path, struct transfer transfer);
/* A word from `base` plus four times another register: perhaps an entry of a jump table. */
enum flow arm_load_indexed(struct path *path, unsigned to, unsigned base);
enum flow arm_transfer_many(struct path *path, uint32_t word);
void arm_coprocessor(struct path *path, uint32_t word);
void arm_add(struct path *path, unsigned to, unsigned from, int64_t amount);
enum flow arm_jump_to_register(struct path *path, unsigned slot);

static inline uint32_t rotate_right(uint32_t value, unsigned count)
{
	return value >> count | value << (-count & 31);
}

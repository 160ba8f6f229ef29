/* What a run of instructions does to the registers and the stack, and the rule that follows. */
#pragma once

#include "host/unwind/arch.h"

enum {
	MAX_STORES = 32,
	LITERAL_WORD = 4,
};

/* In terms of the registers where the path began. */
struct value {
	enum __attribute__((packed)) {
		VALUE_UNKNOWN,
		VALUE_SUM,	 /* a register plus an offset */
		VALUE_STORED_AT, /* what was in memory there */
		VALUE_CONSTANT,	 /* the offset alone */
	} kind;
	uint8_t base;
	int32_t offset;
};

/* Of a switch statement. Case N starts at `base` plus `scale` times entry N. */
struct jump_table {
	uint64_t address, base;
	uint8_t entry_size; /* 0: it has none, and N itself is scaled */
	uint8_t scale;	    /* 0: there is no table */
	bool is_signed;
};

struct path {
	const struct arch *arch;
	uint64_t address; /* of the next instruction; odd in Thumb code */
	struct value registers[PC_SLOT];
	struct {
		struct value place, contents;
	} stores[MAX_STORES];
	uint8_t store_count;
	bool releasing; /* the stack pointer last moved up, and no call has followed */
	bool sp_varies; /* it has moved by an unknown amount, or been set from another register */
	bool has_called, has_tail_called;
	bool skips_exit; /* it left out a conditional pop, so also the return that goes with it */

	/* Decoders leave these for the instructions that follow. */
	uint8_t conditional_count; /* how many an IT instruction still governs */
	uint32_t compared;	   /* the number in the last comparison, which bounds a table */
	uint8_t compared_for;	   /* for how many more instructions that counts */
	struct jump_table table;

	/* And this about the one at hand. */
	struct literal {
		uint64_t address;
		unsigned size;
	} literal; /* data that it reads from among the code */
};

void path_begin(struct path *path, const struct arch *arch, uint64_t address);

/* Adds the address of each word of the last instruction's literal to a set. */
void path_mark_literal(struct path *path, struct map *marks);

/* Slots are below PC_SLOT. */
void path_add(struct path *path, unsigned to, unsigned from, int64_t amount);
/* Adds or subtracts a register, which gives a known result only if that holds a constant. */
void path_add_register(struct path *path, unsigned to, unsigned from, int sign, unsigned other);
void path_set(struct path *path, unsigned slot, int64_t constant);
void path_forget(struct path *path, unsigned slot);
void path_store(struct path *path, unsigned slot, unsigned base, int64_t offset);
void path_load(struct path *path, unsigned slot, unsigned base, int64_t offset);
void path_compare(struct path *path, uint32_t number);
/* Notes a table at the address in a register, whose entries are offsets from it. False if unknown.
 */
bool path_index_table(struct path *path, unsigned slot, unsigned entry_size);
/* A call has returned, and kept only the registers with a bit in `preserved`. */
void path_after_call(struct path *path, uint32_t preserved);

/* Whether a register holds what another held at the beginning. */
bool path_holds(const struct path *path, unsigned slot, unsigned original);
/* The slot from which a return takes its address. */
unsigned path_link_slot(const struct path *path);

/* The rule where the path began, given that it now returns. */
bool path_rule_at_beginning(const struct path *path, uint32_t preserved, struct rule *rule);
/* The rule where the path now is, given that it began with the function. `base` finds the frame. */
bool path_rule_at_end(const struct path *path, unsigned base, uint32_t preserved,
		      struct rule *rule);

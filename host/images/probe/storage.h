/* Where a variable is at a site, in terms of what a probe can fetch. */
#pragma once

#include "host/images/probe/subject.h"

/* A word: what the kernel fetches as `base`, plus a constant. */
struct operand {
	const char *base; /* NULL: only the constant */
	uint64_t addend;
	unsigned valid_size; /* if not 0, only this many low bytes are right */
	bool is_loaded;	     /* the base is read from memory */
	bool is_symbol;	     /* the base is a kernel symbol, which a probe can only read through */
};

enum piece_kind {
	PIECE_OPTIMISED_OUT,
	PIECE_UNREACHABLE, /* it exists, but not where a probe can fetch it */
	PIECE_VALUE,
	PIECE_MEMORY,  /* the operand is its address */
	PIECE_POINTER, /* one that was optimised out, to `target` plus the operand */
};

struct piece {
	enum piece_kind kind;
	struct operand operand;
	uint64_t size;	    /* 0: all of the variable */
	const char *reason; /* why it is unreachable: "is ..." */
	Dwarf_Die target;
};

enum {
	MAX_PIECES = 16
};

/* In the order of memory. What lies past the last piece is optimised out. */
struct storage {
	struct piece pieces[MAX_PIECES];
	size_t count;
	bool is_fixed; /* DWARF gives one place for the whole function, which its start belies */
};

static inline struct storage storage_of_piece(enum piece_kind kind, struct operand operand)
{
	return (struct storage){.pieces = {{.kind = kind, .operand = operand}}, .count = 1};
}

struct storage storage_unreachable(const char *reason);
struct storage storage_of_variable(const struct subject *subject, const struct site *site,
				   Dwarf_Die *variable);
/* What lies at an address of the subject's file, wherever that was loaded. */
struct storage storage_at_address(const struct subject *subject, const struct site *site,
				  uint64_t address);

/* The fetch argument that reads memory at an address. */
const char *operand_memory_text(const struct subject *subject, struct operand address);
/* The value of `size` bytes at an address, up to a word. */
struct operand operand_load(const struct subject *subject, struct operand address, unsigned size);

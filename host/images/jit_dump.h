/* Reads a jit-PID.dump file, in which a runtime logs each function that it generates, and when. */
#pragma once

#include "host/base/buffer.h"
#include "host/base/map.h"

struct jit_line {
	uint64_t offset; /* in its function */
	const char *file;
	unsigned number;
};

/* A map gives only the first three. */
struct jit_function {
	const char *name;
	uint64_t start, size;
	uint64_t time; /* of its load or move */
	struct bytes code;
	struct bytes eh_frame; /* laid out to follow the code, at the next multiple of 8 */
	const struct jit_line *lines;
	size_t line_count;
};

/* All zero is empty. */
struct jit_dump {
	VECTOR(const struct jit_function *) functions; /* in the file's order */
	bool is_untimed;			       /* its times count processor cycles */

	struct arena arena;
	struct map by_page, by_index;
	struct buffer unread; /* the start of a record whose end is yet to come */
	uint64_t offset;      /* in the file, of the next part */
	bool has_header, is_broken, big_endian;
	uint64_t line_bias;
	struct jit_function next; /* the lines and tables that precede a function's own record */
};

/* Takes the file in parts of any size; one at offset 0 starts a new file. Stops at damage. */
void jit_dump_add(struct jit_dump *dump, uint64_t offset, struct bytes part, int64_t clock_offset);
/* What lay at an address at that time, or else first came to lie there. May be NULL. */
const struct jit_function *jit_dump_find(const struct jit_dump *dump, uint64_t address,
					 uint64_t time);
void jit_dump_free(struct jit_dump *dump);

/* NULL if it has none for the address. */
const struct jit_line *jit_function_line(const struct jit_function *function, uint64_t address);

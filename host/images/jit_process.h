/*
 * What is known of the code that a process generates, at the time of a record: from its map, its
 * dump, the pieces that the agent copied, and those of the processes that it was forked from.
 */
#pragma once

#include "host/images/images.h"
#include "host/images/jit_dump.h"
#include "host/model/record.h"

#define ANONYMOUS_MODULE_NAME "[anonymous]"
/* CPython names the trampoline of each Python function "py::NAME:FILE". */
#define PYTHON_PREFIX "py::"

/* All zero is empty. */
struct jit_processes {
	struct map by_pid; /* and by target */
	/* Of the record at hand. */
	uint64_t time;
	bool time_is_monotonic; /* so it compares with the times in a dump that no agent sent */
	uint64_t generation;	/* of its address space; also changes when code is generated */
};

/* One process, as of the record at hand. */
struct jit_view {
	struct images *images;
	const struct target *target;
	const struct address_space *space;
};

/* Makes this the record at hand. */
void jit_move_to(struct images *images, const struct record *record);
void jit_processes_free(struct jit_processes *processes);

/* Its name is NULL if nothing names the address. */
struct jit_function jit_function_at(const struct jit_view *view, uint64_t address);
/* Gives a frame at an address of a mapping without a file its function, module and line. */
void jit_name_frame(const struct jit_view *view, const struct mapping *mapping, uint64_t address,
		    struct stack_frame *frame);
/* What a JVM's code has shown so far of whether its methods set the frame pointer. */
enum jit_framing {
	FRAMING_UNKNOWN,
	FRAMING_KEPT,
	FRAMING_OMITTED,
};
enum jit_framing jit_framing(const struct jit_view *view);
/* Copies code from an address on, and gives how much of it is known. */
size_t jit_read_code(const struct jit_view *view, uint64_t address, uint8_t *code, size_t size);

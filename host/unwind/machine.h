#pragma once

#include "host/unwind/arch.h"

/* The registers of one frame, and the stack memory that a sample saved. */
struct machine {
	const struct arch *arch;
	uint64_t registers[COLUMN_COUNT];
	uint64_t known;	      /* a bit for each column */
	uint64_t beyond_dump; /* not known because they were saved there */
	bool sp_lost;
	struct bytes memory;
	uint64_t memory_start;
	bool big_endian;
};

enum step_result {
	STEP_DONE,
	STEP_BEYOND_DUMP,
	STEP_IMPOSSIBLE,
};

/* Moves to the caller's frame. `interrupted`: this frame's link register is still its own. */
enum step_result machine_step(struct machine *machine, const struct rule *rule, bool interrupted);

static inline uint64_t machine_word(const struct machine *machine, uint64_t value)
{
	return machine->arch->word_size == 4 ? (uint32_t)value : value;
}

static inline enum step_result machine_register(const struct machine *machine, uint64_t column,
						uint64_t *value)
{
	if (column >= COLUMN_COUNT)
		return STEP_IMPOSSIBLE;
	*value = machine->registers[column];
	if (machine->known >> column & 1)
		return STEP_DONE;
	return machine->beyond_dump >> column & 1 ? STEP_BEYOND_DUMP : STEP_IMPOSSIBLE;
}

static inline bool machine_load(const struct machine *machine, uint64_t address, size_t size,
				uint64_t *value)
{
	uint64_t offset = address - machine->memory_start;

	if (offset >= machine->memory.size || size > machine->memory.size - offset)
		return false;
	*value = load_uint(machine->memory.data + offset, size, machine->big_endian);
	return true;
}

/* A DWARF expression's result; with `is_location`, what is stored there unless it says not to. */
enum step_result expression_evaluate(const struct expression *expression,
				     const struct machine *machine, uint64_t cfa, bool is_location,
				     uint64_t *result);

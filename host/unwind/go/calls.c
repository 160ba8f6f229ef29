#include "host/unwind/go/calls.h"

enum {
	X86_CALL = 0xe8,
	X86_CALL_SIZE = 5,
	ARM64_CALL = 0x25, /* the top 6 bits */
	ARM64_CALL_SIZE = 4,
	S390X_CALL = 0xc0e5,
	S390X_CALL_SIZE = 6,
};

static unsigned call_size(const struct go_program *program)
{
	if (program->arch == &arch_s390x)
		return S390X_CALL_SIZE;
	return program->arch == &arch_x86_64 ? X86_CALL_SIZE : ARM64_CALL_SIZE;
}

/* 0 if the instruction is no direct call. */
static inline uint64_t call_target(const struct go_program *program, const uint8_t *code,
				   uint64_t address)
{
	if (program->arch == &arch_x86_64) {
		int32_t distance = (int32_t)load_u32(code + 1, LITTLE_ENDIAN_ORDER);

		return *code == X86_CALL ? address + X86_CALL_SIZE + (uint64_t)distance : 0;
	}
	if (program->arch == &arch_s390x) {
		int64_t halfwords = (int32_t)load_u32(code + 2, !LITTLE_ENDIAN_ORDER);

		return load_u16(code, !LITTLE_ENDIAN_ORDER) == S390X_CALL
			       ? address + (uint64_t)(2 * halfwords)
			       : 0;
	}
	uint32_t word = load_u32(code, LITTLE_ENDIAN_ORDER);

	return word >> 26 == ARM64_CALL ? address + (uint64_t)((int32_t)(word << 6) / 16) : 0;
}

bool go_called_before(const struct go_program *program, uint64_t return_address,
		      struct go_function *callee)
{
	uint64_t address = return_address - call_size(program);
	struct bytes code = image_bytes_at(program->image, address);
	uint64_t target =
		code.size >= call_size(program) ? call_target(program, code.data, address) : 0;

	return go_function_at(program->table, target, callee) &&
	       (callee->start == target || go_is_duff(callee));
}

static bool is_on_line_of(const struct go_table *table, uint64_t call,
			  const struct go_function *closure)
{
	struct source_place opening = go_line(table, closure, closure->start);
	struct go_function caller;

	if (!opening.file || !go_function_at(table, call, &caller))
		return false;
	struct source_place place = go_line(table, &caller, call);

	return place.line == opening.line && place.file && strcmp(place.file, opening.file) == 0;
}

unsigned go_find_calls(const struct go_program *program, const struct go_call_query *query,
		       uint64_t *return_address)
{
	const struct go_module *module = &program->table->module;
	uint64_t start = query->caller ? query->caller->start : module->text;
	struct bytes code = image_bytes_at(program->image, start);
	unsigned count = 0, size = call_size(program);

	if (query->caller)
		code.size = MIN(code.size, query->caller->end - start);
	for (size_t at = 0; at + size <= code.size && count < 2; at += module->instruction_size) {
		if (call_target(program, code.data + at, start + at) == query->callee &&
		    (!query->closure ||
		     is_on_line_of(program->table, start + at, query->closure))) {
			*return_address = start + at + size;
			count++;
		}
	}
	return count;
}

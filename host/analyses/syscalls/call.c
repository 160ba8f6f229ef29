#include "host/analyses/syscalls/call.h"

#include <elf.h>

#define WORD_KINDS                                                                                 \
	(KIND_BIT(SIZE) | KIND_BIT(HEX) | KIND_BIT(POINTER) | KIND_BIT(FCNTL) | KIND_BIT(CLONE))

static uint64_t as_word(const struct call *call, uint64_t value)
{
	return call->abi->word_size == 4 ? (uint32_t)value : value;
}

/* A register may hold anything above the bits of its argument's type. */
static uint64_t narrowed(const struct call *call, enum argument_kind kind, uint64_t value)
{
	if (kind == ARGUMENT_LONG)
		return sign_extend(value, call->abi->word_size);
	if (kind == ARGUMENT_INT || kind == ARGUMENT_FD || kind == ARGUMENT_DIRFD)
		return sign_extend(value, sizeof(int32_t));
	if (kind >= ARGUMENT_PATH || kind == ARGUMENT_OFFSET || WORD_KINDS >> kind & 1)
		return as_word(call, value);
	return (uint32_t)value;
}

void call_set_arguments(struct call *call, const struct signature *signature,
			const uint64_t registers[SYSCALL_MAX_ARGUMENTS])
{
	unsigned next = 0;

	call->signature = signature;
	call->has_arguments = true;
	for (unsigned i = 0; !signature && i < SYSCALL_MAX_ARGUMENTS; i++)
		call->arguments[i].value = registers[i];
	for (unsigned i = 0; signature && i < signature->count; i++) {
		enum argument_kind kind = signature->parameters[i].kind;
		bool is_split = kind == ARGUMENT_OFFSET && call->abi->word_size == 4;
		uint64_t value = 0;

		/* These start a pair at an even register. */
		if (is_split &&
		    (call->abi->elf_machine == EM_ARM || call->abi->elf_machine == EM_MIPS))
			next += next % 2;
		if (next + is_split < SYSCALL_MAX_ARGUMENTS) {
			value = narrowed(call, kind, registers[next]);
			if (is_split && call->target->about.big_endian)
				value = value << 32 | (uint32_t)registers[next + 1];
			else if (is_split)
				value |= registers[next + 1] << 32;
		}
		call->arguments[i].value = value;
		next += 1 + is_split;
	}
}

void call_set_result(struct call *call, uint64_t value)
{
	call->has_result = true;
	call->result = (int64_t)sign_extend(value, call->abi->word_size ?: sizeof(value));
	if (!call_error(call) && call->signature && call->signature->result == RESULT_ADDRESS)
		call->result = (int64_t)as_word(call, value);
}

bool call_has_flag(const struct call *call, uint64_t value, const char *group, const char *name)
{
	const struct constant *flag = constant_named(constants_of(call->abi, group), name);

	return flag && (value & flag->value) == flag->value;
}

void call_clear(struct call *call)
{
	for (unsigned i = 0; i < SYSCALL_MAX_ARGUMENTS; i++)
		block_drop(call->arguments[i].text);
	for (unsigned i = 0; i < call->listed_count; i++)
		block_drop(call->listed[i].path);
	block_drop(call->result_path);
	*call = (struct call){0};
}

struct block *text_block(const void *text, size_t size)
{
	struct block *block = block_new(size + 1);

	if (size)
		memcpy(block->data, text, size);
	block->data[size] = '\0';
	block->size = size;
	block_hold(block);
	block_release(block);
	return block;
}

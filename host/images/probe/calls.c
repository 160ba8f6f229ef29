#include "host/images/probe/calls.h"

#include "host/images/probe/copies.h"

#define IN_FLOAT_REGISTER "is in a floating-point register, which a probe cannot read"
#define UNCERTAIN                                                                                  \
	"is not yet where DWARF says, and the function's other parameters hide where it was "      \
	"passed; probe a line of its body"

enum {
	MAX_RECORD_DEPTH = 4
};

struct call {
	const struct subject *subject;
	const struct abi *abi;
	unsigned next_register, floats;
	uint64_t stack_size;
};

/* 0 if it holds anything but integers and pointers, for which the rules are many. */
static uint64_t alignment_of(const struct subject *subject, struct type type, unsigned depth)
{
	uint64_t largest = 0;
	struct member member;

	if (type.kind == TYPE_VOID || type.kind == TYPE_FLOAT || depth > MAX_RECORD_DEPTH)
		return 0;
	if (type.kind == TYPE_ARRAY)
		return alignment_of(subject, type_element(subject, &type), depth + 1);
	if (type.kind != TYPE_RECORD)
		return type.size;
	children_for_each(child, &type.die) {
		if (!type_member_at(subject, child, &member))
			continue;

		uint64_t own = alignment_of(subject, type_of(subject, child), depth + 1);

		if (!own)
			return 0;
		largest = MAX(largest, own);
	}
	return largest;
}

static struct operand take_stack(struct call *call, uint64_t size)
{
	uint64_t word = call->abi->word_size;
	struct operand address = {.base = "$stack",
				  .addend = call->abi->stack_start + call->stack_size};

	if (call->subject->target->big_endian && size < word)
		address.addend += word - size;
	call->stack_size += ALIGN_UP(size, word);
	return address;
}

static struct storage take_words(struct call *call, uint64_t size, bool is_pair_aligned,
				 bool may_use_registers)
{
	const struct abi *abi = call->abi;
	struct storage storage = {0};
	uint64_t word = abi->word_size, free = 0;

	if (is_pair_aligned && abi->aligns_pairs && abi->arguments[call->next_register])
		call->next_register = ALIGN_UP(call->next_register, 2);
	while (may_use_registers && abi->arguments[call->next_register + free])
		free++;
	if (size > free * word && !abi->splits_pairs) {
		call->next_register += abi->never_goes_back ? free : 0;
		free = 0;
	}
	for (; size && free; free--, size -= MIN(size, word))
		storage.pieces[storage.count++] =
			(struct piece){.kind = PIECE_VALUE,
				       .operand.base = abi->arguments[call->next_register++],
				       .size = MIN(size, word)};
	if (size && is_pair_aligned && abi->aligns_pairs)
		call->stack_size = ALIGN_UP(call->stack_size, 2 * word);
	if (size)
		storage.pieces[storage.count++] = (struct piece){
			.kind = PIECE_MEMORY, .operand = take_stack(call, size), .size = size};
	return storage;
}

static struct storage take_reference(struct call *call)
{
	unsigned word = call->abi->word_size;
	struct piece pointer = take_words(call, word, false, true).pieces[0];

	return storage_of_piece(PIECE_MEMORY,
				pointer.kind == PIECE_MEMORY
					? operand_load(call->subject, pointer.operand, word)
					: pointer.operand);
}

static bool has_soft_float(const struct subject *subject)
{
	return subject->architecture == ARCH_ARM && !subject->is_kernel &&
	       !(subject->image->files.binary->header.e_flags & EF_ARM_ABI_FLOAT_HARD);
}

/* False if it cannot be told where this and the later arguments are. */
static bool take_argument(struct call *call, struct type type, bool is_c, struct storage *storage)
{
	const struct abi *abi = call->abi;
	bool is_record = type.kind == TYPE_RECORD;

	if (type.kind == TYPE_FLOAT && abi->floats_take_words) {
		take_words(call, type.size, type.size > abi->word_size, true);
		*storage = storage_unreachable(IN_FLOAT_REGISTER);
		return true;
	}
	if (type.kind == TYPE_FLOAT && abi->float_registers && !has_soft_float(call->subject)) {
		*storage = storage_unreachable(IN_FLOAT_REGISTER);
		return type.size <= sizeof(double) && ++call->floats <= abi->float_registers;
	}

	uint64_t alignment =
		type.kind == TYPE_FLOAT ? type.size : alignment_of(call->subject, type, 0);
	/* s390x passes a structure in a register only if it has the size of an integer. */
	bool is_large = is_record && abi->large_argument != LARGE_SPLIT &&
			(type.size > abi->largest_argument ||
			 (abi->largest_argument == abi->word_size && type.size & (type.size - 1)));

	/* C++ passes an object by reference if it has certain constructors. */
	if (!alignment || alignment > sizeof(uint64_t) || (is_record && !is_c))
		return false;
	/* It is passed as the words that it fills in memory, which matters if they are big-endian.
	 */
	if (is_record && abi->large_argument == LARGE_SPLIT)
		type.size = ALIGN_UP(type.size, abi->word_size);
	*storage = is_large && abi->large_argument == LARGE_BY_REFERENCE
			   ? take_reference(call)
			   : take_words(call, type.size, alignment > abi->word_size, !is_large);
	return true;
}

/* The caller of a function with a large result says where that is to go. */
static bool take_result_address(struct call *call, Dwarf_Die *function)
{
	struct type result = type_of(call->subject, function);

	if (result.kind != TYPE_RECORD || call->abi->result_has_register)
		return true;
	if (call->abi->largest_result && !alignment_of(call->subject, result, 0))
		return false;
	if (result.size <= call->abi->largest_result)
		return is_written_in_c(function);
	take_reference(call);
	return true;
}

struct storage call_argument(const struct subject *subject, const struct site *site,
			     const variable_list *parameters, unsigned position)
{
	struct call call = {.subject = subject, .abi = subject->abi};
	Dwarf_Die origin = parameters ? die_origin(site->scope) : site->scope;
	struct storage storage = {0};

	if (!call.abi->word_size)
		return storage_unreachable(
			"is passed in a way that is not known for this architecture");
	if (parameters && !take_result_address(&call, &origin))
		return storage_unreachable(UNCERTAIN);
	for (unsigned i = 0; i < position; i++) {
		bool is_known =
			parameters && i < parameters->count && parameters->items[i].position;
		struct type type =
			is_known ? type_of(subject, &parameters->items[i].die)
				 : (struct type){.kind = TYPE_WORD, .size = call.abi->word_size};

		if (!take_argument(&call, type, is_known && is_written_in_c(&origin), &storage))
			return storage_unreachable(UNCERTAIN);
	}
	return storage;
}

struct storage call_result(const struct subject *subject, const struct type *type)
{
	const struct abi *abi = subject->abi;
	struct storage storage = {0};

	if (type->kind == TYPE_FLOAT && !has_soft_float(subject))
		return storage_unreachable(IN_FLOAT_REGISTER);
	if (type->kind == TYPE_RECORD || type->size > sizeof(uint64_t))
		return storage_unreachable(
			"is no integer or pointer; probe the line that returns it");
	if (!abi->word_size)
		return storage_of_piece(PIECE_VALUE, (struct operand){.base = "$retval"});
	for (uint64_t at = 0; at < type->size; at += abi->word_size, storage.count++)
		storage.pieces[storage.count] =
			(struct piece){.kind = PIECE_VALUE,
				       .operand.base = abi->results[storage.count],
				       .size = MIN(type->size, abi->word_size)};
	return storage;
}

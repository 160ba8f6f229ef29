#include "host/images/code/listing.h"

#include <inttypes.h>

#include "host/base/buffer.h"

enum {
	WORD = 4
};

struct lister {
	const struct function_code *code;
	struct arena *arena;
	bool *is_data; /* by offset; NULL unless it must be inferred, as in stripped ARM code */
	size_t offset, next_mark, next_relocation;
	enum code_kind kind;
	size_t bound; /* 1 above the constant of the latest comparison; 0 if it had none */
	struct buffer text;
};

/* The bytes from here on that are all of one kind. */
static struct bytes next_stretch(struct lister *lister)
{
	const struct function_code *code = lister->code;
	size_t end = code->bytes.size;

	for (; lister->next_mark < code->marks.count; lister->next_mark++) {
		const struct code_mark *mark = &code->marks.items[lister->next_mark];

		if (mark->address - code->start > lister->offset) {
			end = mark->address - code->start;
			break;
		}
		lister->kind = mark->kind;
	}
	return (struct bytes){code->bytes.data + lister->offset, end - lister->offset};
}

static void mark_data(struct lister *lister, uint64_t offset, size_t size)
{
	if (offset < lister->code->bytes.size)
		memset(lister->is_data + offset, true,
		       MIN(size, lister->code->bytes.size - offset));
}

/* A table branch's entries follow it, up to the nearest of their targets or the index's bound. */
static void mark_table(struct lister *lister, size_t first, size_t entry_size)
{
	struct cursor table = cursor_over(lister->code->bytes, LITTLE_ENDIAN_ORDER);
	size_t size = 0;

	cursor_skip(&table, first);
	size_t end = cursor_left(&table);

	if (lister->bound)
		end = MIN(end, ALIGN_UP(lister->bound * entry_size, 2));
	for (; size < end && !table.overrun; size += entry_size) {
		size_t distance = 2 * cursor_uint(&table, entry_size);

		end = distance > size ? MIN(end, distance) : end;
	}
	mark_data(lister, first, size);
}

static void infer_data(struct lister *lister, const struct decoded *decoded)
{
	const char *text = decoded->text, *literal = strstr(text, "[pc, #");
	uint64_t address = lister->code->start + lister->offset;

	if (starts_with(text, "cmp")) {
		const char *constant = strchr(text, '#');

		lister->bound = constant ? (uint32_t)strtoul(constant + 1, NULL, 0) + 1 : 0;
	} else if (starts_with(text, "tbb [pc") || starts_with(text, "tbh [pc")) {
		mark_table(lister, lister->offset + decoded->size, text[2] == 'b' ? 1 : 2);
	} else if (literal || strstr(text, "[pc]")) {
		uint64_t pc = lister->kind == CODE_THUMB ? (address + WORD) & ~UINT64_C(3)
							 : address + WORD + WORD;
		bool is_double =
			starts_with(text, "ldrd") || (text[0] == 'v' && strstr(text, " d"));

		pc += literal ? strtoull(literal + strlen("[pc, #"), NULL, 0) : 0;
		mark_data(lister, pc - lister->code->start, is_double ? 2 * WORD : WORD);
	}
}

/* Data goes in the largest aligned pieces. */
static unsigned data_size(const struct lister *lister, size_t left)
{
	unsigned size = WORD;

	while (size > 1 && ((lister->code->start + lister->offset) % size || size > left ||
			    (lister->is_data && !lister->is_data[lister->offset + size - 1])))
		size /= 2;
	return size;
}

static const char *data_text(struct lister *lister, const uint8_t *bytes, unsigned size)
{
	struct cursor data = cursor_over((struct bytes){bytes, size},
					 lister->code->file->e_ident[EI_DATA] == ELFDATA2MSB);

	lister->text.size = 0;
	if (size == WORD || size == 2) {
		buffer_printf(&lister->text, "%s 0x%0*" PRIx64, size == WORD ? ".word" : ".short",
			      2 * (int)size, cursor_uint(&data, size));
	} else {
		for (unsigned i = 0; i < size; i++)
			buffer_printf(&lister->text, "%s0x%02x", i ? ", " : ".byte ", bytes[i]);
	}
	return buffer_text(&lister->text);
}

/* What the file has in place of a relocated target leads nowhere. */
static void apply_relocations(struct lister *lister, struct listed_instruction *instruction)
{
	const struct function_code *code = lister->code;

	for (; lister->next_relocation < code->relocations.count; lister->next_relocation++) {
		const struct code_relocation *next =
			&code->relocations.items[lister->next_relocation];

		if (next->address >= instruction->address + instruction->size)
			break;
		instruction->symbol = next->symbol;
	}
	if (!instruction->symbol || !instruction->jumps)
		return;
	const char *target = final_number(instruction->text);

	instruction->jumps = false;
	if (target)
		instruction->text = arena_copy(lister->arena, instruction->text,
					       (size_t)(target - 1 - instruction->text));
}

/* RISC-V's far call has its relocation on the first of its two instructions. */
static void join_far_call(const instruction_list *list, struct listed_instruction *instruction)
{
	if (list->count && instruction->jumps && starts_with(vector_last(list).text, "auipc ") &&
	    starts_with(instruction->text, "j") && !final_number(instruction->text))
		instruction->symbol = vector_last(list).symbol;
}

static bool list_next(struct lister *lister, struct disassembler *disassembler,
		      instruction_list *list, struct error *error)
{
	struct bytes rest = next_stretch(lister);
	uint64_t address = lister->code->start + lister->offset;
	const struct dialect *dialect = dialect_of(lister->code->file, lister->kind == CODE_THUMB);
	struct decoded decoded = {0};

	if (!dialect || lister->kind == CODE_DATA ||
	    (lister->is_data && lister->is_data[lister->offset]))
		decoded.size = data_size(lister, rest.size);
	else if (disassembler_prepare(disassembler, dialect, error))
		decoded = disassembler_decode(disassembler, dialect, rest, address);
	else
		return false;
	if (decoded.is_known && lister->is_data)
		infer_data(lister, &decoded);
	const char *text =
		decoded.is_known ? decoded.text : data_text(lister, rest.data, decoded.size);
	struct listed_instruction instruction = {address, decoded.size,
						 arena_copy(lister->arena, text, strlen(text)),
						 decoded.jumps, .target = decoded.target};

	join_far_call(list, &instruction);
	apply_relocations(lister, &instruction);
	vector_push(list, instruction);
	lister->offset += decoded.size;
	return true;
}

bool listing_make(struct disassembler *disassembler, const struct function_code *code, bool thumb,
		  struct arena *arena, instruction_list *list, struct error *error)
{
	struct lister lister = {code, arena, .kind = thumb ? CODE_THUMB : CODE_PLAIN};
	bool good = true;

	if (!dialect_of(code->file, thumb))
		return true;
	if (code->file->e_machine == EM_ARM && !code->marks.count)
		lister.is_data = allocate(code->bytes.size, sizeof(bool));
	while (good && lister.offset < code->bytes.size)
		good = list_next(&lister, disassembler, list, error);
	free(lister.is_data);
	buffer_free(&lister.text);
	return good;
}

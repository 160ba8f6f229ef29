#include "host/images/code/disassembler.h"

#include <inttypes.h>

#include "host/base/buffer.h"
#include "host/images/code/llvm.h"

enum {
	TEXT_ROOM = 256,
	LONGEST_INSTRUCTION = 15,
};

struct disassembler {
	struct llvm llvm;
	void *decoders[DIALECT_COUNT];
	struct decoded decoded;
	struct buffer text;
	uint32_t previous_word;
	uint64_t previous_end;
};

struct disassembler *disassembler_new(void)
{
	return NEW(struct disassembler);
}

void disassembler_free(struct disassembler *disassembler)
{
	if (!disassembler)
		return;
	for (size_t i = 0; i < DIALECT_COUNT; i++) {
		if (disassembler->decoders[i])
			disassembler->llvm.dispose(disassembler->decoders[i]);
	}
	buffer_free(&disassembler->text);
	free(disassembler);
}

/* LLVM asks for the name of each address that an instruction refers to. */
static const char *note_reference(void *context, uint64_t value, uint64_t *kind,
				  uint64_t address __attribute__((unused)), const char **comment)
{
	struct decoded *decoded = context;

	if (*kind == LLVM_REFERENCE_BRANCH) {
		decoded->jumps = true;
		decoded->target = value;
	}
	*kind = 0;
	*comment = NULL;
	return NULL;
}

bool disassembler_prepare(struct disassembler *disassembler, const struct dialect *dialect,
			  struct error *error)
{
	void **decoder = &disassembler->decoders[dialect - dialects];
	struct llvm *llvm = &disassembler->llvm;

	if (*decoder)
		return true;
	if (!llvm_load(llvm, dialect->back_end, error))
		return false;
	*decoder = llvm->create(dialect->triple, dialect->cpu, dialect->features,
				&disassembler->decoded, 0, NULL,
				dialect->find_target ? NULL : note_reference);
	if (!*decoder)
		return fail(error, "LLVM cannot disassemble %s; name another in $TRACEWIRE_LLVM",
			    dialect->triple);
	if (dialect->prefers_hex)
		llvm->set_options(*decoder, LLVM_OPTION_HEX);
	return true;
}

/* With one space between words, and without the directives that surround some of MIPS's. */
static void add_words(struct buffer *out, char *text)
{
	for (char *line; (line = strsep(&text, "\n"));) {
		if (starts_with(line, "\t.set"))
			continue;
		for (char *word; (word = strsep(&line, " \t"));) {
			if (*word && out->size)
				buffer_add_char(out, ' ');
			buffer_add_text(out, word);
		}
	}
}

/* False if LLVM does not know the instruction. */
static bool decode_with_prefixes(struct disassembler *disassembler, const struct dialect *dialect,
				 struct bytes code, uint64_t address)
{
	struct decoded *decoded = &disassembler->decoded;

	for (;;) {
		char text[TEXT_ROOM];
		size_t size = disassembler->llvm.decode(
			disassembler->decoders[dialect - dialects], code.data, code.size,
			address + decoded->size, text, sizeof(text));

		if (!size || size > code.size)
			return false;
		add_words(&disassembler->text, text);
		decoded->size += (unsigned)size;
		code = (struct bytes){code.data + size, code.size - size};
		if (!code.size || decoded->size >= LONGEST_INSTRUCTION || !dialect->is_prefix ||
		    !dialect->is_prefix(buffer_text(&disassembler->text), code))
			return true;
	}
}

/* LLVM writes a target as a distance, or in decimal, or for arm64's adrp in a comment. */
static void write_target(struct buffer *text, const struct decoded *decoded)
{
	char *comment = strstr(buffer_text(text), " // 0x");
	uint64_t target = comment ? strtoull(comment + strlen(" // "), NULL, 0) : decoded->target;

	if (comment)
		text->size = (size_t)(comment - text->data);
	const char *number = comment || decoded->jumps ? final_number(buffer_text(text)) : NULL;

	if (number) {
		text->size = (size_t)(number - text->data);
		buffer_printf(text, "0x%" PRIx64, target);
	}
}

static void find_target(struct disassembler *disassembler, const struct dialect *dialect,
			struct bytes code, uint64_t address)
{
	struct decoded *decoded = &disassembler->decoded;
	uint32_t word =
		decoded->size == sizeof(word) ? load_u32(code.data, dialect->big_endian) : 0;
	uint32_t before = disassembler->previous_end == address ? disassembler->previous_word : 0;

	decoded->jumps = dialect->find_target(buffer_text(&disassembler->text), address, word,
					      before, &decoded->target);
	disassembler->previous_word = word;
	disassembler->previous_end = address + decoded->size;
}

struct decoded disassembler_decode(struct disassembler *disassembler, const struct dialect *dialect,
				   struct bytes code, uint64_t address)
{
	struct decoded *decoded = &disassembler->decoded;

	*decoded = (struct decoded){.is_known = true};
	disassembler->text.size = 0;
	if (!decode_with_prefixes(disassembler, dialect, code, address)) {
		size_t size = code.size < 2 ? 1 : dialect->size_of(code.data);

		return (struct decoded){.size = (unsigned)MIN(size, code.size)};
	}
	if (dialect->find_target)
		find_target(disassembler, dialect, code, address);
	if (dialect->elf_class == ELFCLASS32)
		decoded->target &= UINT32_MAX;
	write_target(&disassembler->text, decoded);
	decoded->text = buffer_text(&disassembler->text);
	return *decoded;
}

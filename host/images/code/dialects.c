#include "host/images/code/dialects.h"

#include <ctype.h>

#include "common/util.h"

const char *final_number(const char *text)
{
	const char *operand = strrchr(text, ' ');
	char *end;

	if (!operand || !isdigit((unsigned char)operand[1 + (operand[1] == '-')]))
		return NULL;
	(void)strtoull(operand + 1, &end, 0);
	return *end ? NULL : operand + 1;
}

static unsigned one_byte(const uint8_t *code __attribute__((unused)))
{
	return 1;
}

static unsigned one_word(const uint8_t *code __attribute__((unused)))
{
	return 4;
}

static unsigned thumb_size(const uint8_t *code)
{
	return code[1] >= 0xe8 ? 4 : 2;
}

static unsigned s390x_size(const uint8_t *code)
{
	return code[0] < 0x40 ? 2 : code[0] < 0xc0 ? 4 : 6;
}

static unsigned riscv_size(const uint8_t *code)
{
	return (code[0] & 3) == 3 ? 4 : 2;
}

static bool x86_is_prefix(const char *text, struct bytes rest)
{
	static const char *const prefixes[] = {"lock",	"rep",	    "repne",	"data16", "addr32",
					       "rex64", "xacquire", "xrelease", "cs",	  "ds",
					       "es",	"fs",	    "gs",	"ss"};
	const char *space = strrchr(text, ' '), *word = space ? space + 1 : text;

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (strcmp(word, prefixes[i]) == 0)
			return true;
	/* As in fstsw, which is a wait and then an x87 instruction. */
	return strcmp(text, "wait") == 0 && (rest.data[0] & 0xf8) == 0xd8;
}

static bool riscv_target(const char *text, uint64_t address, uint32_t word, uint32_t before,
			 uint64_t *target)
{
	enum {
		OPCODE = 0x7f,
		AUIPC = 0x17,
		JALR = 0x67,
		IMMEDIATE_OPERATION = 0x13
	};
	const char *offset = final_number(text);

	/* A far call is a pair. */
	if ((word & OPCODE) == JALR) {
		*target = address - 4 + (uint64_t)(int64_t)(int32_t)(before & ~0xfffU) +
			  (uint64_t)(int64_t)((int32_t)word >> 20);
		return (before & OPCODE) == AUIPC && (before >> 7 & 31) == (word >> 15 & 31);
	}
	if (!offset || !strchr("bj", text[0]) || (word & OPCODE) == IMMEDIATE_OPERATION)
		return false;
	*target = address + strtoull(offset, NULL, 0);
	return true;
}

static bool mips_target(const char *text, uint64_t address, uint32_t word __attribute__((unused)),
			uint32_t before __attribute__((unused)), uint64_t *target)
{
	const uint64_t jump_region = 0x0fffffff;
	const char *number = final_number(text);

	if (!number || !strchr("bj", text[0]) || starts_with(text, "break"))
		return false;
	*target = strtoull(number, NULL, 0) +
		  (text[0] == 'j' ? (address + 4) & ~jump_region : address);
	return true;
}

#define ARM_FEATURES "+neon,+fp-armv8,+aes,+sha2,+crc"

/* LLVM warns of a feature that it does not know, so these are names that every release has. */
const struct dialect dialects[DIALECT_COUNT] = {
	{EM_X86_64, ELFCLASS64, .back_end = "X86", "x86_64", "", "", .prefers_hex = true, one_byte,
	 x86_is_prefix},
	{EM_386, ELFCLASS32, .back_end = "X86", "i686", "", "", .prefers_hex = true, one_byte,
	 x86_is_prefix},
	{EM_AARCH64, ELFCLASS64, .back_end = "AArch64", "aarch64", "",
	 "+v8.8a,+sve2,+sme,+aes,+sha3,+sm4,+fp16fml,+mte,+rand,+spe,+ls64", .size_of = one_word},
	{EM_ARM, ELFCLASS32, .back_end = "ARM", "armv8a", "", ARM_FEATURES, .size_of = one_word},
	{EM_ARM, ELFCLASS32, .thumb = true, .back_end = "ARM", "thumbv8a", "", ARM_FEATURES,
	 .size_of = thumb_size},
	{EM_S390, ELFCLASS64, .big_endian = true, "SystemZ", "s390x", "arch14", "",
	 .size_of = s390x_size},
	{EM_RISCV, ELFCLASS64, .back_end = "RISCV", "riscv64", "",
	 "+m,+a,+f,+d,+c,+v,+zba,+zbb,+zbc,+zbs", .size_of = riscv_size,
	 .find_target = riscv_target},
	{EM_MIPS, ELFCLASS32, .back_end = "Mips", "mipsel", "mips32r2", "+dspr2",
	 .size_of = one_word, .find_target = mips_target},
	{EM_MIPS, ELFCLASS32, .big_endian = true, "Mips", "mips", "mips32r2", "+dspr2",
	 .size_of = one_word, .find_target = mips_target},
};

const struct dialect *dialect_of(const GElf_Ehdr *file, bool thumb)
{
	for (const struct dialect *dialect = dialects; dialect < dialects + DIALECT_COUNT;
	     dialect++) {
		if (dialect->elf_machine == file->e_machine &&
		    dialect->elf_class == file->e_ident[EI_CLASS] && dialect->thumb == thumb &&
		    dialect->big_endian == (file->e_ident[EI_DATA] == ELFDATA2MSB))
			return dialect;
	}
	return NULL;
}

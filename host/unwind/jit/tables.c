#include "host/unwind/jit/tables.h"

#include "host/unwind/cfi.h"

enum {
	TABLE_ALIGNMENT = 8,
	CODE_ADDRESS = 4096, /* any will do, as the table's addresses are relative to itself */
};

static const char section_names[] = "\0.eh_frame\0.shstrtab";

/* Writes the fields of ELF's headers, which differ between the classes only in a word's size. */
struct elf_writer {
	struct buffer *out;
	unsigned word_size;
	bool big_endian;
};

/* `sizes` has a digit for each field, or w for a word. */
static void put_fields(const struct elf_writer *to, const char *sizes, const uint64_t *values)
{
	for (; *sizes; sizes++)
		buffer_add_uint(to->out, *values++,
				*sizes == 'w' ? to->word_size : (unsigned)(*sizes - '0'),
				to->big_endian);
}

static void put_section(const struct elf_writer *to, unsigned name, unsigned type, uint64_t address,
			uint64_t offset, uint64_t size)
{
	put_fields(to, "44wwww44ww",
		   (uint64_t[]){name, type, 0, address, offset, size, 0, 0, type != SHT_NULL, 0});
}

/* libdw reads tables only from ELF files. */
static void wrap_table(const struct elf_writer *to, unsigned machine,
		       const struct jit_function *function)
{
	bool is_64_bit = to->word_size == 8;
	uint64_t header = is_64_bit ? sizeof(Elf64_Ehdr) : sizeof(Elf32_Ehdr);
	uint64_t section = is_64_bit ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr);
	uint64_t table = header + 3 * section, names = table + function->eh_frame.size;

	ADD_LITERAL(to->out, ELFMAG);
	put_fields(to, "11118",
		   (uint64_t[]){is_64_bit ? ELFCLASS64 : ELFCLASS32,
				to->big_endian ? ELFDATA2MSB : ELFDATA2LSB, EV_CURRENT, 0, 0});
	put_fields(to, "224www4222222",
		   (uint64_t[]){ET_DYN, machine, EV_CURRENT, 0, 0, header, 0, header, 0, 0, section,
				3, 2});
	put_section(to, 0, SHT_NULL, 0, 0, 0);
	put_section(to, 1, SHT_PROGBITS, CODE_ADDRESS + ALIGN_UP(function->size, TABLE_ALIGNMENT),
		    table, function->eh_frame.size);
	put_section(to, 1 + sizeof(".eh_frame"), SHT_STRTAB, 0, names, sizeof(section_names));
	buffer_add(to->out, function->eh_frame.data, function->eh_frame.size);
	buffer_add(to->out, section_names, sizeof(section_names));
}

bool jit_table_rule(const struct target *target, const struct arch *arch,
		    const struct jit_function *function, uint64_t offset, struct arena *arena,
		    struct rule *rule)
{
	AUTO(buffer_free) struct buffer file = {0};

	if (!function->eh_frame.size)
		return false;
	wrap_table(&(struct elf_writer){&file, arch->word_size, target->about.big_endian},
		   architecture_of_process(target->architecture, arch->word_size == 4)->elf_machine,
		   function);
	elf_version(EV_CURRENT);

	Elf *elf = elf_memory(file.data, file.size);
	Dwarf_CFI *cfi = dwarf_getcfi_elf(elf);
	/* A thread does not start in generated code, whatever a table says. */
	bool found = cfi_rule(cfi, arch, CODE_ADDRESS + offset, arena, rule) &&
		     rule->kind == RULE_CALLED;

	dwarf_cfi_end(cfi);
	elf_end(elf);
	return found;
}

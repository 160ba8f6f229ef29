#include "host/images/go/module.h"

#define MAGIC_1_18 UINT32_C(0xfffffff0)
#define MAGIC_1_20 UINT32_C(0xfffffff1)

/* Places in the runtime's `moduledata`, in words. */
enum {
	HEADER_WORD = 0,
	NAMES_WORD = 1,
	LAST_ADDRESS_WORD = 21,
	TEXT_WORD = 22,
	FUNCTION_DATA_WORD_1_18 = 38,
	FUNCTION_DATA_WORD_1_20 = 40,
	MODULE_WORDS
};

static size_t word_size(const struct elf_file *file)
{
	return file->header.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;
}

static uint64_t word_at(const struct elf_file *file, const uint8_t *words, size_t index)
{
	return load_uint(words + index * word_size(file), word_size(file), file->big_endian);
}

static struct bytes next_table(const struct elf_file *file, struct cursor *header, uint64_t start)
{
	return elf_file_bytes_at(file, start + cursor_uint(header, word_size(file)));
}

/* Whether these words are the runtime's record: they and the header they point to must agree. */
static bool read_module(const struct elf_file *file, const uint8_t *words, struct go_module *module)
{
	uint64_t start = word_at(file, words, HEADER_WORD);
	struct cursor header = cursor_over(elf_file_bytes_at(file, start), file->big_endian);
	uint32_t magic = cursor_u32(&header);

	if ((magic != MAGIC_1_18 && magic != MAGIC_1_20) || cursor_u16(&header) != 0)
		return false;
	module->big_endian = file->big_endian;
	module->has_start_lines = magic == MAGIC_1_20;
	module->instruction_size = cursor_u8(&header);
	if (cursor_u8(&header) != word_size(file))
		return false;
	module->function_count = cursor_uint(&header, word_size(file));
	cursor_array(&header, 2, word_size(file)); /* the number of files, and the text's address */
	module->names = next_table(file, &header, start);
	module->unit_files = next_table(file, &header, start);
	module->file_names = next_table(file, &header, start);
	module->values = next_table(file, &header, start);
	module->functions = next_table(file, &header, start);
	module->text = word_at(file, words, TEXT_WORD);
	module->function_data =
		elf_file_bytes_at(file, word_at(file, words,
						module->has_start_lines ? FUNCTION_DATA_WORD_1_20
									: FUNCTION_DATA_WORD_1_18));

	struct cursor index = go_cursor(module, module->functions, 0);

	cursor_array(&index, module->function_count, 2 * sizeof(uint32_t));
	/* This fails too where a linker has moved parts of a huge program apart. */
	return module->text + cursor_u32(&index) == word_at(file, words, LAST_ADDRESS_WORD) &&
	       !index.overrun && !header.overrun && module->instruction_size &&
	       module->names.data == elf_file_bytes_at(file, word_at(file, words, NAMES_WORD)).data;
}

/* Some linkers leave the pointers of a position-independent file blank, for the loader to fill. */
static void relocate(const struct elf_file *file, uint64_t address, uint8_t *data, size_t size)
{
	GElf_Shdr header;
	GElf_Rela entry;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		if (!gelf_getshdr(section, &header) || header.sh_type != SHT_RELA)
			continue;
		Elf_Data *entries = elf_getdata(section, NULL);

		for (int i = 0; entries && gelf_getrela(entries, i, &entry); i++) {
			uint64_t at = entry.r_offset - address;

			if (GELF_R_SYM(entry.r_info) || at > size - word_size(file))
				continue;
			if (word_size(file) == sizeof(uint64_t))
				store_u64(data + at, (uint64_t)entry.r_addend, file->big_endian);
			else
				store_u32(data + at, (uint32_t)entry.r_addend, file->big_endian);
		}
	}
}

/* No section or symbol leads to the record in every version and kind of file. */
static bool search_segment(const struct elf_file *file, uint64_t address, struct go_module *module)
{
	struct bytes bytes = elf_file_bytes_at(file, address);
	size_t word = word_size(file);

	if (bytes.size < MODULE_WORDS * word)
		return false;
	AUTO_FREE uint8_t *data = duplicate(bytes.data, bytes.size);

	relocate(file, address, data, bytes.size);
	for (size_t at = 0; at + MODULE_WORDS * word <= bytes.size; at += word) {
		if (read_module(file, data + at, module))
			return true;
	}
	return false;
}

/* Spares other files the search. */
static bool is_from_go(const struct elf_file *file)
{
	static const char magic[] = "\xff Go buildinf:";

	if (file->header.e_shnum)
		return elf_has_section(file->elf, ".go.buildinfo");
	return memmem(file->contents.data, file->contents.size, magic, sizeof(magic) - 1);
}

bool go_module_find(const struct elf_file *file, struct go_module *module)
{
	if (!is_from_go(file))
		return false;
	vector_for_each(segment, &file->segments) {
		if ((segment->p_flags & PF_W) &&
		    search_segment(file, ALIGN_UP(segment->p_vaddr, word_size(file)), module))
			return true;
	}
	return false;
}

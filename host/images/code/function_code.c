#include "host/images/code/function_code.h"

bool function_extent(struct image *image, uint64_t address, uint64_t *start, uint64_t *end)
{
	const struct symbol *symbol = image_location(image, address)->symbol;

	if (symbol && symbol->size) {
		*start = symbol->address;
		*end = symbol->address + symbol->size;
		return true;
	}
	const struct range *range = symbol ? ranges_find(&image->symbols.by_address, address)
					   : image_function_bounds(image, address);

	if (range) {
		*start = range->start;
		*end = range->end;
	}
	return range;
}

static Elf_Scn *section_of_type(Elf *elf, Elf_Scn *after, unsigned type, GElf_Shdr *header)
{
	while ((after = elf_nextscn(elf, after)))
		if (gelf_getshdr(after, header) && header->sh_type == type)
			break;
	return after;
}

static int compare_addresses(const void *one, const void *other)
{
	return COMPARE(*(const uint64_t *)one, *(const uint64_t *)other);
}

/* `section` and `base` are 0 unless symbols count from their section's start, as in a module. */
static void read_marks(Elf *elf, size_t section, uint64_t base, struct function_code *code)
{
	GElf_Shdr header = {0};
	Elf_Data *table = elf_getdata(section_of_type(elf, NULL, SHT_SYMTAB, &header), NULL);
	GElf_Sym symbol;

	for (int i = 0; table && gelf_getsym(table, i, &symbol); i++) {
		uint64_t address = base + symbol.st_value;

		if (address - code->start >= code->bytes.size ||
		    (section && symbol.st_shndx != section))
			continue;
		const char *name = elf_strptr(elf, header.sh_link, symbol.st_name) ?: "";

		if (name[0] == '$' && name[1] && strchr("atdx", name[1]))
			vector_push(&code->marks, {address, name[1] == 'x' ? CODE_PLAIN : name[1]});
	}
	vector_sort(&code->marks, compare_addresses);
}

static const char *name_of_section(Elf *elf, size_t index)
{
	GElf_Shdr header;
	size_t names;

	if (!gelf_getshdr(elf_getscn(elf, index), &header) || elf_getshdrstrndx(elf, &names) != 0)
		return NULL;
	return elf_strptr(elf, names, header.sh_name);
}

static const char *relocated_name(Elf *elf, size_t table_index, uint64_t info)
{
	Elf_Scn *table = elf_getscn(elf, table_index);
	GElf_Shdr header;
	GElf_Sym symbol;

	if (!gelf_getshdr(table, &header) ||
	    !gelf_getsym(elf_getdata(table, NULL), (int)GELF_R_SYM(info), &symbol))
		return NULL;
	if (GELF_ST_TYPE(symbol.st_info) == STT_SECTION)
		return name_of_section(elf, symbol.st_shndx);
	return elf_strptr(elf, header.sh_link, symbol.st_name);
}

static void add_relocations(Elf *elf, Elf_Data *table, const GElf_Shdr *header, uint64_t base,
			    struct function_code *code)
{
	GElf_Rela with_addend;
	GElf_Rel entry;

	for (int i = 0;; i++) {
		if (header->sh_type == SHT_RELA && gelf_getrela(table, i, &with_addend))
			entry = (GElf_Rel){with_addend.r_offset, with_addend.r_info};
		else if (header->sh_type != SHT_REL || !gelf_getrel(table, i, &entry))
			return;
		if (base + entry.r_offset - code->start >= code->bytes.size)
			continue;
		const char *name = relocated_name(elf, header->sh_link, entry.r_info);

		/* RISC-V keeps its local labels, to which the instructions already lead. */
		if (name && *name && !starts_with(name, ".L"))
			vector_push(&code->relocations, {base + entry.r_offset, name});
	}
}

static void read_relocations(Elf *elf, size_t section, uint64_t base, struct function_code *code)
{
	GElf_Shdr header;

	for (Elf_Scn *table = NULL; (table = elf_nextscn(elf, table));)
		if (gelf_getshdr(table, &header) && header.sh_info == section &&
		    (header.sh_type == SHT_RELA || header.sh_type == SHT_REL))
			add_relocations(elf, elf_getdata(table, NULL), &header, base, code);
	vector_sort(&code->relocations, compare_addresses);
}

/* A module's addresses are those that libdwfl gave the sections of its debug file. */
static const char *laid_out_section(struct image *image, uint64_t address, uint64_t *base)
{
	Elf *elf = dwarf_getelf(image_dwarf(image));
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section));) {
		if (gelf_getshdr(section, &header) && (header.sh_flags & SHF_EXECINSTR) &&
		    address - header.sh_addr < header.sh_size) {
			*base = header.sh_addr;
			return name_of_section(elf, elf_ndxscn(section));
		}
	}
	return NULL;
}

static bool read_from_module(struct image *image, uint64_t size, struct function_code *code)
{
	Elf *elf = image->files.binary->elf;
	uint64_t base;
	GElf_Shdr header;
	const char *name = laid_out_section(image, code->start, &base);

	if (!name)
		return false;
	struct cursor section = cursor_over(elf_section_bytes(elf, name), false);

	cursor_skip(&section, code->start - base);
	code->bytes = cursor_bytes(&section, size);
	if (section.overrun)
		return false;
	size_t index = elf_ndxscn(elf_section(elf, name, &header));

	read_marks(elf, index, base, code);
	read_relocations(elf, index, base, code);
	return true;
}

/* Naming a kernel's addresses takes only a debug file, which may lack the code. */
static void find_kernel_binary(struct image *image)
{
	AUTO_FREE char *module = duplicate(image->path + 1, strcspn(image->path + 1, "]"));
	bool is_module = image->files.debug->header.e_type == ET_REL;
	struct wanted_image wanted = {&image->target->about, image->path, image->identity,
				      .name = is_module ? module : "vmlinux"};

	finder_search(image->finder, &wanted, &image->files);
}

bool function_code_read(struct image *image, uint64_t start, uint64_t end,
			struct function_code *code)
{
	if (image->in_kernel && !image->files.binary && image->files.debug &&
	    image->files.debug->has_dwarf)
		find_kernel_binary(image);
	const struct elf_file *binary = image->files.binary;

	if (!binary || end <= start)
		return false;
	*code = (struct function_code){.file = &binary->header, .start = start};
	if (binary->header.e_type == ET_REL)
		return read_from_module(image, end - start, code);
	code->bytes = image_bytes_at(image, start);
	if (code->bytes.size < end - start)
		return false;
	code->bytes.size = end - start;
	read_marks((image->files.debug ?: binary)->elf, 0, 0, code);
	return true;
}

void function_code_free(struct function_code *code)
{
	vector_free(&code->marks);
	vector_free(&code->relocations);
}

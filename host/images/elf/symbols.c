#include "host/images/elf/symbols.h"

#include <libiberty/demangle.h>

#include "host/images/elf/dynamic.h"
#include "host/layouts/architectures.h"

enum {
	HIDDEN_VERSION = 0x8000
};

static bool names_code(const GElf_Sym *symbol, const char *name)
{
	int type = GELF_ST_TYPE(symbol->st_info);

	if (!name || !*name || symbol->st_shndx == SHN_UNDEF || symbol->st_shndx >= SHN_LORESERVE)
		return false;
	/* MIPS's linker marks the start of all code with this. */
	if (strcmp(name, "_ftext") == 0)
		return false;
	if (type == STT_NOTYPE) /* but for mapping symbols and the assembler's own labels */
		return name[0] != '$' && name[0] != '.';
	return type == STT_FUNC || type == STT_GNU_IFUNC;
}

static Elf_Data *version_table(Elf *elf)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_GNU_versym)
			return elf_getdata(section, NULL);
	return NULL;
}

static bool is_old_version(const char *name, Elf_Data *versions, int index)
{
	const char *suffix = strchr(name, '@');
	GElf_Versym version;

	if (suffix)
		return suffix[1] != '@';
	return versions && gelf_getversym(versions, index, &version) && (version & HIDDEN_VERSION);
}

static struct symbol describe(const GElf_Ehdr *file, const GElf_Sym *entry, const char *name)
{
	bool thumb = (entry->st_value & 1) && architecture_of_elf(file->e_machine)->has_mode_bit;

	return (struct symbol){
		.name = name,
		.address = entry->st_value - thumb,
		.size = entry->st_size,
		.global = GELF_ST_BIND(entry->st_info) != STB_LOCAL,
		.weak = GELF_ST_BIND(entry->st_info) == STB_WEAK,
		.label = GELF_ST_TYPE(entry->st_info) == STT_NOTYPE,
		.thumb = thumb,
		.indirect = GELF_ST_TYPE(entry->st_info) == STT_GNU_IFUNC,
	};
}

static void add_table(struct symbols *symbols, Elf *elf, Elf_Scn *table, const GElf_Shdr *about)
{
	bool exported = about->sh_type == SHT_DYNSYM;
	Elf_Data *data = elf_getdata(table, NULL), *versions = exported ? version_table(elf) : NULL;
	GElf_Ehdr file;
	GElf_Shdr home;
	GElf_Sym entry;
	const char *source = NULL;

	if (!data || !gelf_getehdr(elf, &file))
		return;
	for (int i = 0; gelf_getsym(data, i, &entry); i++) {
		const char *name = elf_strptr(elf, about->sh_link, entry.st_name);

		if (GELF_ST_TYPE(entry.st_info) == STT_FILE)
			source = name && *name ? name : NULL;
		if (!names_code(&entry, name) ||
		    !gelf_getshdr(elf_getscn(elf, entry.st_shndx), &home) ||
		    !(home.sh_flags & SHF_EXECINSTR))
			continue;

		struct symbol symbol = describe(&file, &entry, name);

		symbol.file = symbol.global ? NULL : source;
		symbol.address += file.e_type == ET_REL ? home.sh_addr : 0;
		symbol.section_end = home.sh_addr + home.sh_size;
		symbol.old_version = is_old_version(name, versions, i);
		symbol.exported = exported;
		vector_push(&symbols->all, symbol);
	}
}

void symbols_add(struct symbols *symbols, Elf *elf)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, &header) &&
		    (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM))
			add_table(symbols, elf, section, &header);
}

void symbols_add_dynamic(struct symbols *symbols, const struct elf_file *file)
{
	Elf_Data *entries = dynamic_entries(file);
	struct dynamic_symbols dynamic = dynamic_symbols(file, entries);
	GElf_Sym entry;
	uint64_t offset;

	for (int i = 0; dynamic.table && gelf_getsym(dynamic.table, i, &entry); i++) {
		const char *name = dynamic_text(file, entries, entry.st_name);
		struct symbol symbol = describe(&file->header, &entry, name);

		/* Constants may share the code's segment, so a label could be either. */
		if (!names_code(&entry, name) || symbol.label ||
		    !elf_file_code_offset(file, symbol.address, &offset))
			continue;
		symbol.old_version = is_old_version(name, dynamic.versions, i);
		symbol.exported = true;
		vector_push(&symbols->all, symbol);
	}
}

/* Negative if `a` is the better name for their address. It must not depend on which table won. */
static int compare_aliases(const struct symbol *a, const struct symbol *b)
{
	return COMPARE(!a->size, !b->size)			     ?:
	       COMPARE(!a->global, !b->global)			     ?:
	       COMPARE(a->old_version, b->old_version)		     ?:
	       COMPARE(strspn(a->name, "_"), strspn(b->name, "_"))   ?:
	       COMPARE(a->weak, b->weak)			     ?:
	       COMPARE(strcspn(a->name, "@"), strcspn(b->name, "@")) ?:
	       strcmp(a->name, b->name)				     ?:
								       COMPARE(a->exported, b->exported);
}

static int compare_symbols(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;

	return a->address != b->address ? COMPARE(a->address, b->address) : compare_aliases(a, b);
}

static void index_by_address(struct symbols *symbols)
{
	uint64_t covered = 0;

	vector_sort(&symbols->all, compare_symbols);
	for (size_t i = 0, next = 0; i < symbols->all.count; i = next) {
		const struct symbol *symbol = &symbols->all.items[i];
		uint64_t end = symbol->address + symbol->size;

		while (next < symbols->all.count &&
		       symbols->all.items[next].address == symbol->address)
			next++;
		if (symbol->size) {
			covered = MAX(covered, end);
		} else if (symbol->address < covered) {
			continue; /* a label inside a function */
		} else if (symbol->exported) {
			end++;
		} else {
			end = symbol->section_end;
			if (next < symbols->all.count)
				end = MIN(end, symbols->all.items[next].address);
		}
		ranges_add(&symbols->by_address, symbol->address, end, i);
	}
	ranges_sort(&symbols->by_address);
}

static const range_table *by_address(struct symbols *symbols)
{
	if (!symbols->by_address.count)
		index_by_address(symbols);
	return &symbols->by_address;
}

const struct symbol *symbols_at(struct symbols *symbols, uint64_t address)
{
	const struct range *range = ranges_find(by_address(symbols), address);

	return range ? &symbols->all.items[range->value] : NULL;
}

const struct symbol *symbols_twin(const struct symbols *symbols, const struct symbol *symbol,
				  const char *name)
{
	for (const struct symbol *twin = symbol;
	     twin < symbols->all.items + symbols->all.count && twin->address == symbol->address;
	     twin++)
		if (twin->global == symbol->global && twin->old_version == symbol->old_version &&
		    strspn(twin->name, "_") == strspn(symbol->name, "_") &&
		    strcmp(twin->name, name) == 0)
			return twin;
	return symbol;
}

const struct symbol *symbols_before(struct symbols *symbols, uint64_t address)
{
	const struct range *range = ranges_before(by_address(symbols), address);

	return range ? &symbols->all.items[range->value] : NULL;
}

const struct symbol *symbols_named(const struct symbols *symbols, const char *name)
{
	const struct symbol *found = NULL;

	vector_for_each(symbol, &symbols->all) {
		if (strcmp(symbol->name, name) != 0)
			continue;
		if (found && found->address != symbol->address)
			return NULL;
		found = symbol;
	}
	return found;
}

void symbols_free(struct symbols *symbols)
{
	vector_free(&symbols->all);
	vector_free(&symbols->by_address);
}

char *readable_name(const char *name, bool with_parameters)
{
	AUTO_FREE char *bare = duplicate(name, strcspn(name, "@"));
	char *demangled =
		cplus_demangle(bare, DMGL_AUTO | DMGL_ANSI | (with_parameters ? DMGL_PARAMS : 0));

	return demangled ?: TAKE(bare);
}

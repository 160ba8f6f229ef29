/* Names the PLT's stubs. The Nth stub jumps through the Nth slot that the loader fills. */
#include "host/images/elf/elf_file.h"
#include "host/images/elf/symbols.h"
#include "host/layouts/architectures.h"

static bool read_relocation(Elf_Data *table, size_t index, GElf_Rel *relocation)
{
	GElf_Rela with_addend;

	if (table->d_type == ELF_T_REL)
		return gelf_getrel(table, (int)index, relocation) != NULL;
	if (!gelf_getrela(table, (int)index, &with_addend))
		return false;
	*relocation = (GElf_Rel){with_addend.r_offset, with_addend.r_info};
	return true;
}

/* NULL for a PLT with anything else in it, which gets no names. */
static const struct plt_layout *layout_of(const struct elf_file *file, uint64_t size, size_t count)
{
	const struct plt_layout *layouts = architecture_of_elf(file->header.e_machine)->plts;

	for (size_t i = 0; i < MAX_PLT_LAYOUTS && layouts[i].stub_size; i++)
		if (layouts[i].header_size + count * layouts[i].stub_size == size)
			return &layouts[i];
	return NULL;
}

void symbols_add_stubs(struct symbols *symbols, const struct elf_file *file)
{
	Elf *elf = file->elf;
	GElf_Shdr plt, about, names;
	Elf_Data *table = elf_getdata(elf_section(elf, ".rela.plt", &about)
					      ?: elf_section(elf, ".rel.plt", &about),
				      NULL);
	Elf_Data *imports = elf_getdata(elf_section(elf, ".dynsym", &names), NULL);
	uint64_t first_slot = UINT64_MAX, slot_size = gelf_fsize(elf, ELF_T_ADDR, 1, EV_CURRENT);
	size_t count = 0;
	GElf_Rel relocation;
	GElf_Sym import;

	if (!table || !imports ||
	    !(elf_section(elf, ".plt.sec", &plt) || elf_section(elf, ".plt", &plt)))
		return;
	for (; read_relocation(table, count, &relocation); count++)
		first_slot = MIN(first_slot, relocation.r_offset);

	/* With indirect branch tracking, calls go to a second table that has no header. */
	static const struct plt_layout second_table = {.stub_size = 16};
	const struct plt_layout *layout = elf_has_section(elf, ".plt.sec")
						  ? &second_table
						  : layout_of(file, plt.sh_size, count);

	for (size_t i = 0; layout && read_relocation(table, i, &relocation); i++) {
		uint64_t slot = (relocation.r_offset - first_slot) / slot_size;
		const char *name = gelf_getsym(imports, (int)GELF_R_SYM(relocation.r_info), &import)
					   ? elf_strptr(elf, names.sh_link, import.st_name)
					   : NULL;
		struct symbol stub = {
			.name = name,
			.address = plt.sh_addr + layout->header_size + slot * layout->stub_size,
			.size = layout->stub_size,
			.stub = true,
		};

		if (slot < count && name && *name && GELF_ST_TYPE(import.st_info) != STT_TLS)
			vector_push(&symbols->all, stub);
	}
}

#include "host/images/elf/function_bounds.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "common/cursor.h"
#include "host/base/map.h"

enum {
	FORMAT_BITS = 0x07,
	BASE_BITS = 0x70,
};

/* Some of the file's loaded bytes. */
struct loaded {
	const struct elf_file *file;
	uint64_t address;
	struct bytes bytes;
};

static struct cursor cursor_between(const struct loaded *table, const uint8_t *start,
				    const uint8_t *end)
{
	return cursor_over((struct bytes){start, (size_t)(end - start)}, table->file->big_endian);
}

/* One of DW_EH_PE_*. An encoding that no compiler uses for code overruns the cursor. */
static uint64_t read_encoded(const struct loaded *table, struct cursor *cursor, uint8_t encoding)
{
	const size_t word_size = gelf_fsize(table->file->elf, ELF_T_ADDR, 1, EV_CURRENT);
	const size_t sizes[FORMAT_BITS + 1] = {[DW_EH_PE_absptr] = word_size,
					       [DW_EH_PE_udata2] = 2,
					       [DW_EH_PE_udata4] = 4,
					       [DW_EH_PE_udata8] = 8};
	size_t size = sizes[encoding & FORMAT_BITS];
	uint64_t place = table->address + (uint64_t)(cursor->at - table->bytes.data);

	if (!size || (encoding & BASE_BITS) > DW_EH_PE_pcrel) {
		cursor_skip(cursor, UINT64_MAX);
		return 0;
	}
	uint64_t sign = encoding & DW_EH_PE_signed ? UINT64_C(1) << (8 * size - 1) : 0;
	uint64_t value = (cursor_uint(cursor, size) ^ sign) - sign;

	value += encoding & DW_EH_PE_pcrel ? place : 0;
	return word_size == sizeof(uint32_t) ? (uint32_t)value : value;
}

/* Without section headers, the index that the loader maps leads to it. */
static struct loaded find_eh_frame(const struct elf_file *file)
{
	GElf_Shdr section;
	GElf_Phdr segment;

	if (elf_section(file->elf, ".eh_frame", &section))
		return (struct loaded){file, section.sh_addr,
				       elf_section_bytes(file->elf, ".eh_frame")};
	if (!elf_file_program_header(file, PT_GNU_EH_FRAME, &segment))
		return (struct loaded){.file = file};
	struct loaded index = {file, segment.p_vaddr, elf_file_bytes_at(file, segment.p_vaddr)};
	struct cursor header = cursor_over(index.bytes, file->big_endian);
	uint8_t version = cursor_u8(&header), encoding = cursor_u8(&header);

	cursor_skip(&header, 2);
	uint64_t address = read_encoded(&index, &header, encoding);

	if (version != 1 || header.overrun)
		return (struct loaded){.file = file};
	return (struct loaded){file, address, elf_file_bytes_at(file, address)};
}

/* Each letter of the augmentation has its data; R's is the encoding of the entries' addresses. */
static uint8_t address_encoding(const struct loaded *table, const Dwarf_CIE *common)
{
	struct cursor data = cursor_over(
		(struct bytes){common->augmentation_data, common->augmentation_data_size},
		table->file->big_endian);

	for (const char *letter = common->augmentation; *letter && !data.overrun; letter++) {
		uint8_t encoding = strchr("LPR", *letter) ? cursor_u8(&data) : DW_EH_PE_omit;

		if (*letter == 'R' && !data.overrun)
			return encoding;
		if (*letter == 'P')
			read_encoded(table, &data, encoding);
	}
	return data.overrun ? DW_EH_PE_omit : DW_EH_PE_absptr;
}

static void add_function(const struct loaded *table, const Dwarf_FDE *entry, uint8_t encoding,
			 range_table *bounds)
{
	struct cursor fields = cursor_between(table, entry->start, entry->end);
	uint64_t start = read_encoded(table, &fields, encoding);
	uint64_t size = read_encoded(table, &fields, encoding & FORMAT_BITS);

	if (!fields.overrun)
		ranges_add(bounds, start, start + size, 0);
}

void function_bounds_read(const struct elf_file *binary, range_table *bounds)
{
	struct loaded table = find_eh_frame(binary);
	Elf_Data data = {.d_buf = (void *)table.bytes.data, .d_size = table.bytes.size};
	struct map encodings = {0}; /* by the offset of a common entry */
	Dwarf_CFI_Entry entry;

	for (Dwarf_Off at = 0, next; data.d_size && dwarf_next_cfi(binary->header.e_ident, &data,
								   true, at, &next, &entry) == 0;
	     at = next) {
		if (dwarf_cfi_cie_p(&entry)) {
			uint8_t encoding = address_encoding(&table, &entry.cie);

			map_put(&encodings, at, duplicate(&encoding, sizeof(encoding)));
			continue;
		}
		const uint8_t *encoding = map_get(&encodings, entry.fde.CIE_pointer);

		if (encoding)
			add_function(&table, &entry.fde, *encoding, bounds);
	}
	map_free(&encodings, free);
	ranges_sort(bounds);
}

#include "host/images/elf/dynamic.h"

#include "common/cursor.h"

/* Up to `count` items. sstrip cuts the zeros off the end of a file, so there may be fewer. */
static Elf_Data *items_at(const struct elf_file *file, uint64_t address, Elf_Type type,
			  uint64_t count)
{
	struct bytes bytes = address ? elf_file_bytes_at(file, address) : (struct bytes){0};
	size_t each = gelf_fsize(file->elf, type, 1, EV_CURRENT);

	count = MIN(count, bytes.size / each);
	if (!count)
		return NULL;
	return elf_getdata_rawchunk(file->elf, bytes.data - file->contents.data, count * each,
				    type);
}

Elf_Data *dynamic_entries(const struct elf_file *file)
{
	GElf_Phdr segment;

	if (!file->has_code || !elf_file_program_header(file, PT_DYNAMIC, &segment))
		return NULL;
	return items_at(file, segment.p_vaddr, ELF_T_DYN,
			segment.p_filesz / gelf_fsize(file->elf, ELF_T_DYN, 1, EV_CURRENT));
}

uint64_t dynamic_value(Elf_Data *entries, int64_t tag)
{
	GElf_Dyn entry;

	for (int i = 0; entries && gelf_getdyn(entries, i, &entry) && entry.d_tag != DT_NULL; i++)
		if (entry.d_tag == tag)
			return entry.d_un.d_val;
	return 0;
}

static struct cursor table_of(const struct elf_file *file, Elf_Data *entries, int64_t tag)
{
	uint64_t address = dynamic_value(entries, tag);

	return cursor_over(address ? elf_file_bytes_at(file, address) : (struct bytes){0},
			   file->big_endian);
}

const char *dynamic_text(const struct elf_file *file, Elf_Data *entries, uint64_t offset)
{
	struct cursor strings = table_of(file, entries, DT_STRTAB);

	cursor_skip(&strings, offset);
	const char *text = cursor_string(&strings);

	return strings.overrun ? NULL : text;
}

/* The last symbol ends the chain of the bucket that starts last. */
static uint64_t count_by_gnu_hash(struct cursor hash, size_t word_size)
{
	uint32_t bucket_count = cursor_u32(&hash), first_hashed = cursor_u32(&hash);
	uint64_t filter_words = cursor_u32(&hash), last = 0;

	cursor_skip(&hash, sizeof(uint32_t) + filter_words * word_size);
	for (uint32_t i = 0; i < bucket_count && !hash.overrun; i++) {
		uint32_t start = cursor_u32(&hash);

		last = MAX(last, start);
	}
	if (last < first_hashed)
		return 0;
	cursor_skip(&hash, (last - first_hashed) * sizeof(uint32_t));
	while (!(cursor_u32(&hash) & 1) && !hash.overrun)
		last++;
	return hash.overrun ? 0 : last + 1;
}

/* Only the hash tables tell, except on MIPS. */
static uint64_t symbol_count(const struct elf_file *file, Elf_Data *entries)
{
	size_t word_size = gelf_fsize(file->elf, ELF_T_ADDR, 1, EV_CURRENT);
	struct cursor hash = table_of(file, entries, DT_HASH);
	size_t hash_entry_size = file->header.e_machine == EM_S390 ? word_size : sizeof(uint32_t);

	if (file->header.e_machine == EM_MIPS)
		return dynamic_value(entries, DT_MIPS_SYMTABNO);
	if (!cursor_left(&hash))
		return count_by_gnu_hash(table_of(file, entries, DT_GNU_HASH), word_size);
	cursor_skip(&hash, hash_entry_size);
	return cursor_uint(&hash, hash_entry_size);
}

struct dynamic_symbols dynamic_symbols(const struct elf_file *file, Elf_Data *entries)
{
	uint64_t count = symbol_count(file, entries);

	return (struct dynamic_symbols){
		items_at(file, dynamic_value(entries, DT_SYMTAB), ELF_T_SYM, count),
		items_at(file, dynamic_value(entries, DT_VERSYM), ELF_T_HALF, count)};
}

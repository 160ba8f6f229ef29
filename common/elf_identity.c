#include "common/elf_identity.h"

#include <elf.h>
#include <sys/stat.h>
#include <xxhash.h>

#include "common/util.h"

enum {
	BLOCK_SIZE = 16 << 10
};

struct elf_file {
	int fd;
	uint64_t start;
	bool big_endian;
	size_t word_size;
	uint64_t segments_offset, sections_offset;
	uint16_t header_size, segment_size, segment_count, section_size, section_count;
};

struct segment {
	uint32_t type, flags;
	uint64_t offset, size;
};

static struct bytes read_at(const struct elf_file *file, uint64_t offset, uint8_t *buffer,
			    size_t size)
{
	ssize_t got = pread(file->fd, buffer, size, (off_t)(file->start + offset));

	return (struct bytes){buffer, got > 0 ? (size_t)got : 0};
}

static bool read_header(struct elf_file *file)
{
	uint8_t buffer[sizeof(Elf64_Ehdr)];
	struct bytes bytes = read_at(file, 0, buffer, sizeof(buffer));

	if (bytes.size < EI_NIDENT || memcmp(buffer, ELFMAG, SELFMAG) != 0)
		return false;
	file->big_endian = buffer[EI_DATA] == ELFDATA2MSB;
	file->word_size = buffer[EI_CLASS] == ELFCLASS64 ? 8 : 4;
	struct cursor header = cursor_over(bytes, file->big_endian);

	cursor_skip(&header, offsetof(Elf64_Ehdr, e_entry) + file->word_size);
	file->segments_offset = cursor_uint(&header, file->word_size);
	file->sections_offset = cursor_uint(&header, file->word_size);
	cursor_skip(&header, sizeof(Elf64_Word)); /* e_flags */
	file->header_size = cursor_u16(&header);
	file->segment_size = cursor_u16(&header);
	file->segment_count = cursor_u16(&header);
	file->section_size = cursor_u16(&header);
	file->section_count = cursor_u16(&header);
	return !header.overrun;
}

static bool read_segment(const struct elf_file *file, unsigned index, struct segment *segment)
{
	uint8_t buffer[sizeof(Elf64_Phdr)];
	uint64_t offset = file->segments_offset + (uint64_t)index * file->segment_size;
	struct cursor entry =
		cursor_over(read_at(file, offset, buffer, sizeof(buffer)), file->big_endian);

	segment->type = cursor_u32(&entry);
	if (file->word_size == 8)
		segment->flags = cursor_u32(&entry);
	segment->offset = cursor_uint(&entry, file->word_size);
	cursor_skip(&entry, 2 * file->word_size); /* p_vaddr, p_paddr */
	segment->size = cursor_uint(&entry, file->word_size);
	if (file->word_size != 8) {
		cursor_skip(&entry, file->word_size); /* p_memsz */
		segment->flags = cursor_u32(&entry);
	}
	return index < file->segment_count && !entry.overrun;
}

/* Gives only its type, offset and size. */
static bool read_section(const struct elf_file *file, unsigned index, struct segment *section)
{
	uint8_t buffer[sizeof(Elf64_Shdr)];
	uint64_t offset = file->sections_offset + (uint64_t)index * file->section_size;
	struct cursor entry =
		cursor_over(read_at(file, offset, buffer, sizeof(buffer)), file->big_endian);

	cursor_skip(&entry, sizeof(Elf64_Word)); /* sh_name */
	section->type = cursor_u32(&entry);
	cursor_skip(&entry, 2 * file->word_size); /* sh_flags, sh_addr */
	section->offset = cursor_uint(&entry, file->word_size);
	section->size = cursor_uint(&entry, file->word_size);
	return index < file->section_count && !entry.overrun;
}

struct bytes elf_notes_build_id(struct bytes notes, bool big_endian)
{
	struct cursor cursor = cursor_over(notes, big_endian);

	while (cursor_left(&cursor)) {
		uint64_t name_size = cursor_u32(&cursor), size = cursor_u32(&cursor);
		uint32_t type = cursor_u32(&cursor);
		struct bytes name = cursor_bytes(&cursor, ALIGN_UP(name_size, 4));
		struct bytes contents = cursor_bytes(&cursor, size);

		if (type == NT_GNU_BUILD_ID && name.size == 4 && memcmp(name.data, "GNU", 4) == 0)
			return contents;
		cursor_skip(&cursor, ALIGN_UP(size, 4) - size);
	}
	return (struct bytes){0};
}

static bool take_build_id(const struct elf_file *file, const struct segment *notes,
			  tw_FileIdentity *identity)
{
	uint8_t buffer[BLOCK_SIZE];
	struct bytes id = elf_notes_build_id(
		read_at(file, notes->offset, buffer, MIN(notes->size, BLOCK_SIZE)),
		file->big_endian);

	identity->build_id.size = (pb_size_t)MIN(id.size, sizeof(identity->build_id.bytes));
	if (id.size)
		memcpy(identity->build_id.bytes, id.data, identity->build_id.size);
	return id.size;
}

static bool find_build_id(const struct elf_file *file, tw_FileIdentity *identity)
{
	struct segment part;

	for (unsigned i = 0; read_segment(file, i, &part); i++) {
		if (part.type == PT_NOTE && take_build_id(file, &part, identity))
			return true;
	}
	/* Go's linker leaves this note out of its note segment. */
	for (unsigned i = 0; read_section(file, i, &part); i++) {
		if (part.type == SHT_NOTE && take_build_id(file, &part, identity))
			return true;
	}
	return false;
}

static uint64_t hash_code(const struct elf_file *file)
{
	uint8_t buffer[BLOCK_SIZE];
	uint32_t low = 0, high = 1;
	struct segment segment;

	for (unsigned i = 0; read_segment(file, i, &segment); i++) {
		if (segment.type != PT_LOAD || !(segment.flags & PF_X))
			continue;
		/* Stripping rewrites the ELF header, which may lie in the segment. */
		uint64_t at = MAX(segment.offset, file->header_size),
			 end = segment.offset + segment.size;

		for (size_t got = 1; got && at < end; at += got) {
			got = read_at(file, at, buffer, MIN(end - at, BLOCK_SIZE)).size;
			low = XXH32(buffer, got, low);
			high = XXH32(buffer, got, high);
		}
	}
	return (uint64_t)high << 32 | low;
}

bool elf_identify_part(int fd, uint64_t start, uint64_t size, tw_FileIdentity *identity)
{
	struct elf_file file = {.fd = fd, .start = start};

	*identity = (tw_FileIdentity){.size = size};
	if (!read_header(&file))
		return false;
	if (!find_build_id(&file, identity))
		identity->code_hash = hash_code(&file);
	return true;
}

bool elf_identify(int fd, tw_FileIdentity *identity)
{
	struct stat status;

	*identity = (tw_FileIdentity){0};
	return fstat(fd, &status) == 0 && S_ISREG(status.st_mode) &&
	       elf_identify_part(fd, 0, (uint64_t)status.st_size, identity);
}

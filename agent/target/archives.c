#include "agent/target/archives.h"

#include "common/cursor.h"
#include "common/util.h"

/* The sizes of a zip file's three kinds of record, and where their fields lie. */
enum {
	END_SIZE = 22,
	END_DIRECTORY = 16,
	LONGEST_COMMENT = 1024,

	ENTRY_SIZE = 46,
	ENTRY_METHOD = 10,
	ENTRY_STORED_SIZE = 20,
	ENTRY_LENGTHS = 28, /* of the name, the extra fields and the comment, which follow */
	ENTRY_HEADER = 42,

	HEADER_SIZE = 30,
	HEADER_LENGTHS = 26, /* of the name and the extra fields */
};

static bool read_record(int fd, uint64_t offset, uint8_t *record, size_t size, const char *magic)
{
	return pread(fd, record, size, (off_t)offset) == (ssize_t)size &&
	       memcmp(record, magic, strlen(magic)) == 0;
}

/* 0 if there is none. */
static uint64_t find_directory(int fd, uint64_t file_size)
{
	uint8_t tail[END_SIZE + LONGEST_COMMENT];
	size_t size = (size_t)MIN(file_size, sizeof(tail));

	if (!read_record(fd, file_size - size, tail, size, ""))
		return 0;
	for (; size >= END_SIZE; size--) {
		const uint8_t *end = tail + size - END_SIZE;

		if (memcmp(end, "PK\5\6", 4) == 0)
			return load_u32(end + END_DIRECTORY, false);
	}
	return 0;
}

static uint32_t sum_of_lengths(const uint8_t *lengths, size_t count)
{
	uint32_t sum = 0;

	while (count--)
		sum += load_u16(lengths + count * sizeof(uint16_t), false);
	return sum;
}

bool archive_member_at(int fd, uint64_t file_size, uint64_t offset, struct archive_member *member)
{
	uint8_t entry[ENTRY_SIZE], header[HEADER_SIZE];
	uint64_t nearest = 0;

	/* Only the member that starts last before the offset can hold it. */
	for (uint64_t at = find_directory(fd, file_size), start;
	     at && read_record(fd, at, entry, sizeof(entry), "PK\1\2");
	     at += ENTRY_SIZE + sum_of_lengths(entry + ENTRY_LENGTHS, 3)) {
		start = load_u32(entry + ENTRY_HEADER, false);
		if (start < offset && (!nearest || start > member->start)) {
			nearest = at;
			member->start = start;
		}
	}
	if (!nearest || !read_record(fd, nearest, entry, sizeof(entry), "") ||
	    load_u16(entry + ENTRY_METHOD, false) != 0 ||
	    !read_record(fd, member->start, header, sizeof(header), "PK\3\4"))
		return false;
	size_t length = MIN(sum_of_lengths(entry + ENTRY_LENGTHS, 1), sizeof(member->name) - 1);

	member->start += HEADER_SIZE + sum_of_lengths(header + HEADER_LENGTHS, 2);
	member->size = load_u32(entry + ENTRY_STORED_SIZE, false);
	member->name[length] = '\0';
	return offset - member->start < member->size &&
	       read_record(fd, nearest + ENTRY_SIZE, (uint8_t *)member->name, length, "");
}

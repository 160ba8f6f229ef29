#include "agent/target/untouched_pages.h"

#include "agent/system/files.h"

/* An entry of /proc/PID/pagemap. */
#define PAGE_PRESENT (UINT64_C(1) << 63)
#define PAGE_SWAPPED (UINT64_C(1) << 62)
#define PAGE_FILE_OR_SHARED (UINT64_C(1) << 61)
#define PAGE_EXCLUSIVE (UINT64_C(1) << 56)

enum {
	MOST_PAGES = 16
};

static size_t read_at(int pid, const char *file, uint64_t offset, void *out, size_t size)
{
	AUTO_CLOSE int fd = open(FORMAT("/proc/%d/%s", pid, file), O_RDONLY | O_CLOEXEC);
	ssize_t got = fd < 0 ? 0 : pread(fd, out, size, (off_t)offset);

	return (size_t)MAX(got, 0);
}

/* Returns how many it read. */
static size_t read_entries(int pid, uint64_t address, uint64_t *entries, size_t count)
{
	return read_at(pid, "pagemap", address / (uint64_t)getpagesize() * sizeof(*entries),
		       entries, count * sizeof(*entries)) /
	       sizeof(*entries);
}

static bool is_plain_memory(uint64_t entry)
{
	return entry & PAGE_PRESENT && !(entry & PAGE_FILE_OR_SHARED);
}

size_t untouched_pages_read(int pid, uint64_t address, uint8_t *out, size_t room)
{
	uint64_t entries[MOST_PAGES];
	size_t known = read_entries(pid, address, entries, MOST_PAGES), count = 0;

	while (count < known && is_plain_memory(entries[count]) &&
	       !(count && entries[count] & PAGE_EXCLUSIVE))
		count++;
	return count ? read_at(pid, "mem", address, out, MIN(count * (size_t)getpagesize(), room))
		     : 0;
}

void untouched_page_bring_in(int pid, uint64_t address)
{
	uint64_t entry;
	uint8_t byte;

	if (read_entries(pid, address, &entry, 1) && !(entry & (PAGE_PRESENT | PAGE_SWAPPED)))
		read_at(pid, "mem", address, &byte, 1);
}

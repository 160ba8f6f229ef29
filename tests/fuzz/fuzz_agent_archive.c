/* A zip file that a traced process maps. */
#include <stdlib.h>
#include <sys/mman.h>

#include "agent/target/archives.h"
#include "common/util.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_CLOSE int fd = memfd_create("archive", MFD_CLOEXEC);
	struct archive_member member;

	if (write(fd, data, size) != (ssize_t)size)
		abort();
	for (uint64_t offset = 0; offset < size; offset += size / 8 + 1) {
		if (archive_member_at(fd, size, offset, &member) &&
		    (member.start > offset || strlen(member.name) >= sizeof(member.name)))
			abort();
	}
	return 0;
}

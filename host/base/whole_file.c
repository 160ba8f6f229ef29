#include "host/base/whole_file.h"

#include <fcntl.h>

#define READ_SIZE (64 * KIB)

bool read_whole_file(const char *path, struct buffer *contents, struct error *error)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t count = -1;

	while (fd >= 0 && (count = read(fd, buffer_room(contents, READ_SIZE), READ_SIZE)) > 0)
		contents->size += (size_t)count;
	return count == 0 || fail_errno(error, "cannot read %s", path);
}

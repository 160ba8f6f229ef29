#include "host/base/overwrite.h"

#include <elf.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <sys/stat.h>

#include "host/base/memory.h"

struct protected_file {
	dev_t device;
	ino_t inode;
	char *path;
};

static VECTOR(struct protected_file) protected_files;

void protect_input(const char *path)
{
	struct stat status;

	if (stat(path, &status) == 0)
		vector_push(&protected_files, (struct protected_file){status.st_dev, status.st_ino,
								      duplicate_text(path)});
}

static bool is_elf(const char *path)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	char magic[SELFMAG];

	return fd >= 0 && read(fd, magic, SELFMAG) == SELFMAG && !memcmp(magic, ELFMAG, SELFMAG);
}

static bool is_jit_map(const char *path)
{
	AUTO_FREE char *real = realpath(path, NULL);

	return real && fnmatch("perf-[0-9]*.map", basename(real), 0) == 0;
}

bool check_overwrite(const char *path, struct error *error)
{
	struct stat status;

	if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || !status.st_size)
		return true;
	vector_for_each(file, &protected_files) {
		if (file->device == status.st_dev && file->inode == status.st_ino)
			return fail_usage(
				error, "writing %s would overwrite the input %s; name another file",
				path, file->path);
	}
	return !(is_elf(path) || is_jit_map(path)) ||
	       fail_usage(error,
			  "writing %s would overwrite a program or its symbols; name another file",
			  path);
}

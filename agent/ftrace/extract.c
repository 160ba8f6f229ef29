#include "agent/ftrace/extract.h"

#include <sys/stat.h>
#include <sys/statvfs.h>

#include "agent/failure.h"
#include "agent/system/files.h"

static const char *copy_path(char path[static PATH_MAX], const char *folder, const char *instance)
{
	return format_into(path, PATH_MAX, "%s/.tracewire-extract-%s", folder, instance);
}

/* Anyone can write to some of the folders, so only our own user's copy counts. */
static int open_own(const char *path)
{
	AUTO_CLOSE int dir = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	struct stat status;

	return dir >= 0 && fstat(dir, &status) == 0 && status.st_uid == geteuid() ? take_fd(&dir)
										  : -1;
}

/* If there is none, `path` is where there is most room for one. */
static int find_copy(const char *instance, char path[static PATH_MAX])
{
	const char *roomiest = "/run";
	uint64_t most_room = 0;
	struct statvfs system;

	for (const char *folder = NULL; (folder = next_memory_folder(folder));) {
		int dir = open_own(copy_path(path, folder, instance));

		if (dir >= 0)
			return dir;
		if (statvfs(folder, &system) != 0 || access(folder, W_OK) != 0)
			continue;
		/* ramfs has no limit, and gives no size. */
		uint64_t room =
			system.f_blocks ? (uint64_t)system.f_bavail * system.f_bsize : UINT64_MAX;

		if (room > most_room) {
			most_room = room;
			roomiest = folder;
		}
	}
	copy_path(path, roomiest, instance);
	return -1;
}

static bool move_pages(int from, int copy, size_t page_size)
{
	AUTO_FREE uint8_t *page = calloc(1, page_size);
	off_t end = lseek(copy, 0, SEEK_END) / (off_t)page_size * (off_t)page_size;

	/* A page is read only once it is sure to fit. */
	while (page && pwrite(copy, page, page_size - 1, end) == (ssize_t)page_size - 1) {
		if (read(from, page, page_size) != (ssize_t)page_size)
			return ftruncate(copy, end) == 0;
		if (pwrite(copy, page, page_size, end) != (ssize_t)page_size)
			break;
		end += (off_t)page_size;
	}
	errno = ENOSPC;
	return false;
}

bool extract_through_copy(struct buffer *buffer, tw_Failure *failure)
{
	uint32_t page_size = buffer->about.sub_buffer_size;
	char path[PATH_MAX];
	AUTO_CLOSE int dir = find_copy(buffer->about.name, path);

	if (dir < 0 && mkdir(path, 0700) == 0)
		dir = open_own(path);
	if (dir < 0)
		return refuse(failure, tw_Failure_Kind_NO_ROOM, path);
	for (int cpu = 0; cpu < buffer->cpu_limit; cpu++) {
		int *fd = &buffer->cpus[cpu].fd;

		if (*fd < 0)
			continue;
		AUTO_CLOSE int copy = openat(dir, FORMAT("cpu%d-%u", cpu, page_size),
					     O_RDWR | O_CREAT | O_CLOEXEC, 0600);

		if (copy < 0 || !move_pages(*fd, copy, page_size) || lseek(copy, 0, SEEK_SET) != 0)
			return refuse(failure, tw_Failure_Kind_NO_ROOM, path);
		close(*fd);
		*fd = take_fd(&copy);
	}
	return true;
}

void extract_discard_copy(const char *instance)
{
	char path[PATH_MAX];
	AUTO_CLOSE int dir = strchr(instance, '/') ? -1 : find_copy(instance, path);
	AUTO(directory_close) DIR *files = directory_open(dir, ".");

	for (const char *name; (name = directory_next(files));)
		unlinkat(dir, name, 0);
	if (dir >= 0)
		rmdir(path);
}

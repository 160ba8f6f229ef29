#include "agent/target/images.h"

#include <elf.h>
#include <inttypes.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <xxhash.h>

#include "agent/link/outbox.h"
#include "agent/system/files.h"
#include "agent/target/archives.h"
#include "agent/target/jit.h"
#include "agent/target/kernel_files.h"
#include "agent/target/processes.h"
#include "agent/target/user_code.h"
#include "common/elf_identity.h"
#include "config.h"

enum {
	FILES_MAX = 16384,

	VDSO_MAX_SIZE = 256 << 10
};

struct file {
	uint32_t key; /* a hash of the build-id, if the kernel gave it; else 0 */
	uint64_t device, inode;
	uint64_t changed;     /* to tell when it is overwritten in place */
	uint64_t start, size; /* of a member of an archive; else 0 and UINT64_MAX */
	int fd;
};

struct contents {
	tw_FileIdentity identity;
	struct archive_member member; /* if it does not start at 0 */
};

static struct {
	struct file *files;
	size_t file_count;
	bool sent_vdso[2]; /* by whether it is 64-bit */
} images;

static uint64_t change_time(int fd)
{
	struct stat status;

	if (fstat(fd, &status) != 0)
		return 0;
	return (uint64_t)status.st_mtim.tv_sec * SECOND + (uint64_t)status.st_mtim.tv_nsec;
}

static bool is_known(const struct file *wanted, uint64_t offset)
{
	for (size_t i = images.file_count; i-- > 0;) {
		const struct file *file = &images.files[i];

		if (file->key == wanted->key && file->inode == wanted->inode &&
		    file->device == wanted->device && offset - file->start < file->size)
			return file->key || change_time(file->fd) == file->changed;
	}
	return false;
}

static bool identify(int fd, uint64_t offset, struct contents *contents)
{
	struct archive_member *member = &contents->member;

	*member = (struct archive_member){.size = UINT64_MAX};
	return elf_identify(fd, &contents->identity) ||
	       (CONFIG_ARCHIVES && archive_member_at(fd, contents->identity.size, offset, member) &&
		elf_identify_part(fd, member->start, member->size, &contents->identity));
}

/* Opens `place` if it is the mapped file. By now the path may name another, or the map be gone. */
static int open_checked(const char *place, const tw_Map *map, struct bytes build_id,
			struct contents *contents)
{
	const tw_FileIdentity *identity = &contents->identity;
	struct stat status;

	/* Merely opening a device can have effects. */
	if (stat(place, &status) != 0 || !S_ISREG(status.st_mode))
		return -1;
	AUTO_CLOSE int fd = open(place, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);

	if (fd < 0 || !identify(fd, map->offset, contents))
		return -1;
	if (build_id.size ? memcmp(identity->build_id.bytes, build_id.data, build_id.size) != 0
			  : status.st_ino != map->inode)
		return -1;
	return take_fd(&fd);
}

static int open_mapped(const tw_Map *map, const char *path, struct bytes build_id,
		       struct contents *contents)
{
	char place[PATH_MAX + 32];
	uint32_t tid = process_live_thread(map->pid);
	int fd = open_checked(
		FORMAT("/proc/%u/map_files/%" PRIx64 "-%" PRIx64, tid, map->start, map->end), map,
		build_id, contents);

	if (fd < 0)
		fd = open_checked(format_into(place, sizeof(place), "/proc/%u/root%s", tid, path),
				  map, build_id, contents);
	return fd >= 0 ? fd : open_checked(path, map, build_id, contents);
}

static void note_file(const tw_Map *map, const char *path, struct bytes build_id)
{
	struct file file = {.key = build_id.size ? XXH32(build_id.data, build_id.size, 0) | 1 : 0,
			    .device = map->device,
			    .inode = map->inode};

	if (is_known(&file, map->offset) || images.file_count == FILES_MAX ||
	    !GROW(images.files, images.file_count))
		return;
	struct contents contents;
	char name[PATH_MAX];

	file.fd = open_mapped(map, path, build_id, &contents);
	if (file.fd < 0)
		return;
	file.changed = change_time(file.fd);
	file.start = contents.member.start;
	file.size = contents.member.size;
	if (file.start)
		path = format_into(name, sizeof(name), "%s!/%s", path, contents.member.name);
	outbox_send(MESSAGE(mapped_file, .index = (uint32_t)images.file_count,
			    .device = map->device, .inode = map->inode, .has_identity = true,
			    .identity = contents.identity, .archive_offset = file.start),
		    (struct bytes){(const uint8_t *)path, strnlen(path, PATH_MAX)});
	images.files[images.file_count++] = file;
}

static void note_vdso(const tw_Map *map)
{
	bool *sent = &images.sent_vdso[map->start > UINT32_MAX];
	size_t size = (size_t)MIN(map->end - map->start, VDSO_MAX_SIZE);

	if (*sent)
		return;
	AUTO_CLOSE int fd =
		open(FORMAT("/proc/%u/mem", process_live_thread(map->pid)), O_RDONLY | O_CLOEXEC);
	AUTO_FREE uint8_t *image = malloc(size);

	*sent = image && size > SELFMAG &&
		pread(fd, image, size, (off_t)map->start) == (ssize_t)size &&
		memcmp(image, ELFMAG, SELFMAG) == 0;
	if (*sent)
		kernel_file_send_bytes(KERNEL_FILE(VDSO), (struct bytes){image, size});
}

void images_note(const tw_Map *map, const char *path, struct bytes build_id)
{
	if (CONFIG_STACK_FILTER)
		user_code_add(map->start, map->end);
	if (strcmp(path, "[vdso]") == 0)
		note_vdso(map);
	jit_note_map(map, path);
	if (path[0] == '/' && (map->inode || build_id.size))
		note_file(map, path, build_id);
}

int images_open_file(uint32_t index)
{
	errno = ENOENT;
	if (index >= images.file_count)
		return -1;
	int fd = open(FORMAT("/proc/self/fd/%d", images.files[index].fd), O_RDONLY | O_CLOEXEC);

	if (fd >= 0)
		lseek(fd, (off_t)images.files[index].start, SEEK_SET);
	return fd;
}

uint64_t images_file_limit(uint32_t index)
{
	return index < images.file_count ? images.files[index].size : 0;
}

void images_forget(void)
{
	for (size_t i = 0; i < images.file_count; i++)
		close_at(&images.files[i].fd);
	jit_forget();
	if (CONFIG_STACK_FILTER)
		user_code_forget();
	free(images.files);

	memset(&images, 0, sizeof(images));
}

void images_begin(void)
{
	AUTO(lines_close) struct lines maps;

	images_forget();
	lines_open(&maps, AT_FDCWD, "/proc/self/maps");
	for (char *line; (line = lines_next(&maps));) {
		tw_Map map = {.pid = (uint32_t)getpid(), .start = strtoull(line, &line, 16)};

		map.end = strtoull(line + 1, NULL, 16);
		if (map.start == getauxval(AT_SYSINFO_EHDR))
			note_vdso(&map);
	}
}

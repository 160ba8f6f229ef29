#include "agent/target/kernel_files.h"

#include <xxhash.h>

#include "agent/link/outbox.h"
#include "agent/system/files.h"

enum {
	PART_SIZE = 56 << 10
};

static void send_part(const tw_KernelFile *about, struct bytes part, bool more)
{
	tw_Message message = {.which_body = tw_Message_kernel_file_tag, .kernel_file = *about};

	message.kernel_file.more = more;
	outbox_send(&message, part);
}

void kernel_file_send_bytes(const tw_KernelFile *about, struct bytes contents)
{
	struct cursor rest = cursor_over(contents, NATIVE_ORDER);

	do {
		struct bytes part = cursor_bytes(&rest, MIN(cursor_left(&rest), PART_SIZE));

		send_part(about, part, cursor_left(&rest));
	} while (cursor_left(&rest));
}

void kernel_file_send_fd(const tw_KernelFile *about, int fd)
{
	static uint8_t part[PART_SIZE];
	ssize_t size;

	do {
		size = read_fully(fd, part, sizeof(part));
		send_part(about, (struct bytes){part, (size_t)MAX(size, 0)}, size == PART_SIZE);
	} while (size == PART_SIZE);
}

bool kernel_file_send(const tw_KernelFile *about, int dir, const char *path)
{
	AUTO_CLOSE int fd = openat(dir, path, O_RDONLY | O_CLOEXEC);

	if (fd >= 0)
		kernel_file_send_fd(about, fd);
	return fd >= 0;
}

/* Cuts a line of /proc/modules down to the name. */
static char *next_module(struct lines *modules)
{
	char *line = lines_next(modules);

	return line ? strsep(&line, " ") : NULL;
}

uint32_t kernel_modules_hash(void)
{
	AUTO(lines_close) struct lines modules;
	uint32_t hash = 0;

	lines_open(&modules, AT_FDCWD, "/proc/modules");
	for (const char *name; (name = next_module(&modules));)
		hash = XXH32(name, strlen(name), hash);
	return hash;
}

void kernel_modules_send(bool with_build_ids)
{
	AUTO(lines_close) struct lines modules = {.fd = -1};
	tw_KernelFile *notes = KERNEL_FILE(MODULE_NOTES);

	if (kernel_file_send(KERNEL_FILE(MODULES), AT_FDCWD, "/proc/modules") && with_build_ids)
		lines_open(&modules, AT_FDCWD, "/proc/modules");
	for (const char *name; (name = next_module(&modules));) {
		COPY_TEXT(notes->name, name);
		kernel_file_send(notes, AT_FDCWD,
				 FORMAT("/sys/module/%s/notes/.note.gnu.build-id", name));
	}
}

#include "agent/system/files.h"

#include <linux/magic.h>
#include <stdarg.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/vfs.h>

static struct rlimit first_limit;

const char *format_into(char *text, size_t size, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	(void)vsnprintf(text, size, format, arguments);
	va_end(arguments);
	return text;
}

ssize_t read_fully(int fd, void *buffer, size_t size)
{
	size_t total = 0;

	while (total < size) {
		ssize_t got = read(fd, (char *)buffer + total, size - total);

		if (got < 0 && !total)
			return -1;
		if (got <= 0)
			break;
		total += (size_t)got;
	}
	return (ssize_t)total;
}

bool read_text(int dir, const char *path, char *text, size_t size)
{
	AUTO_CLOSE int fd = openat(dir, path, O_RDONLY | O_CLOEXEC);
	ssize_t got = fd < 0 ? -1 : read_fully(fd, text, size - 1);
	size_t length = got > 0 ? (size_t)got - (text[got - 1] == '\n') : 0;

	text[length] = '\0';
	return got >= 0;
}

bool text_is(int dir, const char *path, const char *expected)
{
	char text[128];

	return READ_TEXT(dir, path, text) && strcmp(text, expected) == 0;
}

uint64_t read_number(int dir, const char *path, uint64_t otherwise)
{
	char text[32];

	return READ_TEXT(dir, path, text) ? strtoull(text, NULL, 10) : otherwise;
}

uint64_t number_after(const char *text, const char *label)
{
	const char *found = strstr(text, label);

	return found ? strtoull(found + strlen(label), NULL, 10) : 0;
}

static bool put_text(int dir, const char *path, const char *text, int mode)
{
	AUTO_CLOSE int fd = openat(dir, path, O_WRONLY | O_CLOEXEC | mode);

	/* A list in tracefs takes one word for each write. */
	while (fd >= 0 && *text) {
		ssize_t written = write(fd, text, strlen(text));

		if (written <= 0)
			return false;
		text += written;
	}
	/* And it acts on an unfinished last word when it is closed. */
	return fd >= 0 && close(take_fd(&fd)) == 0;
}

bool write_text(int dir, const char *path, const char *text)
{
	return put_text(dir, path, text, O_TRUNC);
}

bool append_text(int dir, const char *path, const char *text)
{
	return put_text(dir, path, text, O_APPEND);
}

bool file_exists(int dir, const char *path)
{
	struct stat status;

	return fstatat(dir, path, &status, 0) == 0;
}

bool lines_open(struct lines *lines, int dir, const char *path)
{
	lines->fd = openat(dir, path, O_RDONLY | O_CLOEXEC);
	lines->start = lines->end = 0;
	return lines->fd >= 0;
}

char *lines_next(struct lines *lines)
{
	char *line = lines->text + lines->start;
	size_t left = lines->end - lines->start;

	if (!memchr(line, '\n', left)) {
		line = memmove(lines->text, line, left);
		ssize_t got = read_fully(lines->fd, line + left, sizeof(lines->text) - 1 - left);

		lines->start = 0;
		lines->end = left += (size_t)MAX(got, 0);
	}
	char *newline = memchr(line, '\n', left);
	size_t length = newline ? (size_t)(newline - line) : left;

	line[length] = '\0';
	lines->start += newline ? length + 1 : length;
	return left ? line : NULL;
}

void lines_close(struct lines *lines)
{
	close_at(&lines->fd);
}

const char *next_memory_folder(const char *previous)
{
	static const char *const folders[] = {"/run", "/dev/shm", "/tmp", "/dev"};
	struct statfs system;

	for (size_t i = 0; i < ARRAY_SIZE(folders); i++) {
		if (previous == folders[i])
			previous = NULL;
		else if (!previous && statfs(folders[i], &system) == 0 &&
			 (system.f_type == TMPFS_MAGIC || (uint32_t)system.f_type == RAMFS_MAGIC))
			return folders[i];
	}
	return NULL;
}

DIR *directory_open(int dir, const char *path)
{
	AUTO_CLOSE int fd = openat(dir, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *directory = fd < 0 ? NULL : fdopendir(fd);

	if (directory)
		take_fd(&fd);
	return directory;
}

const char *directory_next(DIR *directory)
{
	for (struct dirent *entry; directory && (entry = readdir(directory));) {
		if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
			return entry->d_name;
	}
	return NULL;
}

void directory_close(DIR **directory)
{
	if (*directory)
		closedir(*directory);
	*directory = NULL;
}

bool grow_array(void *items_pointer, size_t count, size_t each)
{
	void **items = items_pointer;

	/* The capacity is implied: the array is full only when the count is a power of two. */
	if (count & (count - 1))
		return true;
	void *grown = realloc(*items, MAX(count * 2, 1) * each);

	if (grown)
		*items = grown;
	return grown;
}

char **split_words(struct bytes text)
{
	struct cursor cursor = cursor_over(text, NATIVE_ORDER);
	char **words = calloc(text.size + 2, sizeof(*words));

	for (size_t i = 0; words && cursor_left(&cursor); i++)
		words[i] = (char *)cursor_string(&cursor);
	return words;
}

void close_all_except(int first, int keep, int keep_too)
{
	AUTO(directory_close) DIR *descriptors = directory_open(AT_FDCWD, "/proc/self/fd");

	for (const char *name; (name = directory_next(descriptors));) {
		int fd = (int)strtol(name, NULL, 10);

		if (fd >= first && fd != keep && fd != keep_too && fd != dirfd(descriptors))
			close(fd);
	}
}

/* setrlimit would bring musl's thread machinery with it. */
static bool set_descriptor_limit(rlim_t soft, rlim_t hard)
{
	return prlimit(0, RLIMIT_NOFILE, &(struct rlimit){soft, hard}, NULL) == 0;
}

void descriptor_limit_raise(void)
{
	const rlim_t ceiling = 1 << 20; /* fs.nr_open, unless changed */

	prlimit(0, RLIMIT_NOFILE, NULL, &first_limit);
	if (first_limit.rlim_max >= ceiling || !set_descriptor_limit(ceiling, ceiling))
		set_descriptor_limit(first_limit.rlim_max, first_limit.rlim_max);
}

void descriptor_limit_restore(void)
{
	set_descriptor_limit(first_limit.rlim_cur, first_limit.rlim_max);
}

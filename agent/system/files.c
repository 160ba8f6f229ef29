#include "agent/system/files.h"

#include <stdarg.h>
#include <sys/resource.h>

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
	return faccessat(dir, path, F_OK, 0) == 0;
}

bool lines_open(struct lines *lines, int dir, const char *path)
{
	AUTO_CLOSE int fd = openat(dir, path, O_RDONLY | O_CLOEXEC);

	*lines = (struct lines){.file = fd < 0 ? NULL : fdopen(fd, "r")};
	if (lines->file)
		take_fd(&fd);
	return lines->file;
}

char *lines_next(struct lines *lines)
{
	ssize_t length = lines->file ? getline(&lines->line, &lines->capacity, lines->file) : -1;

	if (length <= 0)
		return NULL;
	lines->line[length - (lines->line[length - 1] == '\n')] = '\0';
	return lines->line;
}

void lines_close(struct lines *lines)
{
	if (lines->file)
		(void)fclose(lines->file);
	free(lines->line);
	*lines = (struct lines){0};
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

void descriptor_limit_raise(void)
{
	const rlim_t ceiling = 1 << 20; /* fs.nr_open, unless changed */

	getrlimit(RLIMIT_NOFILE, &first_limit);
	if (first_limit.rlim_max >= ceiling ||
	    setrlimit(RLIMIT_NOFILE, &(struct rlimit){ceiling, ceiling}))
		setrlimit(RLIMIT_NOFILE,
			  &(struct rlimit){first_limit.rlim_max, first_limit.rlim_max});
}

void descriptor_limit_restore(void)
{
	setrlimit(RLIMIT_NOFILE, &first_limit);
}

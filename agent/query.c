#include "agent/query.h"

#include <sys/stat.h>

#include "agent/ftrace/extract.h"
#include "agent/perf/attr.h"
#include "agent/system/files.h"
#include "agent/system/tracefs.h"
#include "agent/target/images.h"
#include "agent/target/some_symbols.h"
#include "common/elf_identity.h"
#include "config.h"

static uint8_t contents[QUERY_MAX_SIZE];

/* Seeking in a file of /proc makes all of it again, so one that is half read stays open. */
static int unfinished_fd = -1;
static tw_Query continuation;

static bool may_serve(const char *path)
{
	return CONFIG_SERVE_FILES || (!strstr(path, "..") && (starts_with(path, "/sys/") ||
							      starts_with(path, "/proc/sys/") ||
							      strcmp(path, "/proc/kallsyms") == 0));
}

static int open_subject(const tw_Query *query)
{
	const int flags = O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY;

	if (query->root == tw_Query_Root_ROOT_TRACEFS && !strstr(query->path, "..") &&
	    query->path[0] != '/') {
		AUTO_CLOSE int tracefs = tracefs_open();

		return tracefs < 0 ? -1
				   : openat(tracefs, query->path[0] ? query->path : ".", flags);
	}
	if (query->root == tw_Query_Root_ROOT_FILES && may_serve(query->path))
		return open(query->path, flags);
	if (query->root == tw_Query_Root_ROOT_MAPPED_FILE && CONFIG_SERVE_FILES && CONFIG_PERF)
		return images_open_file(query->mapped_file);
	errno = EOPNOTSUPP;
	return -1;
}

static bool continues_last_read(const tw_Query *query)
{
	const tw_Query *next = &continuation;

	return unfinished_fd >= 0 && query->root == next->root && query->offset == next->offset &&
	       query->mapped_file == next->mapped_file && strcmp(query->path, next->path) == 0;
}

static ssize_t read_part(const tw_Query *query, tw_Answer *answer)
{
	bool continues = continues_last_read(query);
	AUTO_CLOSE int fd = continues ? take_fd(&unfinished_fd) : open_subject(query);

	if (fd < 0 ||
	    (!continues && query->offset && lseek(fd, (off_t)query->offset, SEEK_CUR) < 0))
		return -1;
	uint64_t limit = CONFIG_ARCHIVES && query->root == tw_Query_Root_ROOT_MAPPED_FILE
				 ? images_file_limit(query->mapped_file)
				 : UINT64_MAX;
	ssize_t size = read_fully(fd, contents,
				  (size_t)MIN(sizeof(contents), limit - MIN(limit, query->offset)));

	answer->more = size == sizeof(contents);
	if (answer->more) {
		close_at(&unfinished_fd);
		unfinished_fd = take_fd(&fd);
		continuation = *query;
		continuation.offset += sizeof(contents);
	}
	return size;
}

static ssize_t list_part(const tw_Query *query, tw_Answer *answer)
{
	AUTO_CLOSE int fd = open_subject(query);
	AUTO(directory_close) DIR *directory = fd < 0 ? NULL : directory_open(fd, ".");
	uint64_t skipped = 0;
	size_t size = 0;

	for (const char *name; !answer->more && (name = directory_next(directory));) {
		size_t length = strlen(name) + 1;

		answer->more = size + length > sizeof(contents);
		if (skipped < query->offset) {
			skipped += length;
		} else if (!answer->more) {
			memcpy(contents + size, name, length);
			size += length;
		}
	}
	return directory ? (ssize_t)size : -1;
}

static ssize_t identify(const tw_Query *query, tw_Answer *answer)
{
	AUTO_CLOSE int fd = open_subject(query);

	if (fd < 0)
		return -1;
	answer->has_file = true;
	if (!elf_identify(fd, &answer->file)) {
		errno = ENOEXEC;
		return -1;
	}
	return readlink(FORMAT("/proc/self/fd/%d", fd), (char *)contents, PATH_MAX);
}

static ssize_t discard_extract(const tw_Query *query)
{
	extract_discard_copy(query->path);
	return 0;
}

static ssize_t make_noise(const tw_Query *query)
{
	size_t size = (size_t)MIN(query->offset, sizeof(contents));
	uint32_t state = query->id;

	for (size_t i = 0; i < size; i++) {
		state = state * 1664525 + 1013904223;
		contents[i] = (uint8_t)(state >> 24);
	}
	return (ssize_t)size;
}

struct bytes query_answer(const tw_Query *query, struct bytes data, tw_Answer *answer)
{
	ssize_t size = -1;

	errno = EOPNOTSUPP;
	if (query->kind == tw_Query_Kind_READ)
		size = read_part(query, answer);
	else if (query->kind == tw_Query_Kind_LIST)
		size = list_part(query, answer);
	else if (query->kind == tw_Query_Kind_IDENTIFY)
		size = identify(query, answer);
	else if (query->kind == tw_Query_Kind_TRY_COUNTER && CONFIG_PERF)
		size = attr_try(&query->attr, &answer->value) ? 0 : -1;
	else if (query->kind == tw_Query_Kind_DISCARD_EXTRACT && CONFIG_EXTRACT)
		size = discard_extract(query);
	else if (query->kind == tw_Query_Kind_NOISE && CONFIG_SLOW_LINKS)
		size = make_noise(query);
	else if (query->kind == tw_Query_Kind_SYMBOLS && CONFIG_SLOW_LINKS)
		size = some_symbols_list(query, data, contents, &answer->more);
	answer->error = size < 0 ? errno : 0;
	return (struct bytes){contents, (size_t)MAX(size, 0)};
}

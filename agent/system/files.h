#pragma once

/* Small text files of /proc, /sys and tracefs. `dir` is as for openat. Failures leave errno. */

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>

#include "common/cursor.h"
#include "common/error.h"
#include "common/util.h"

const char *format_into(char *text, size_t size, const char *format, ...) PRINTF_LIKE(3);
/* A string that lasts to the end of the enclosing block. */
#define FORMAT(...) format_into((char[512]){0}, 512, __VA_ARGS__)

/* Reads until the buffer is full or the file ends. */
ssize_t read_fully(int fd, void *buffer, size_t size);
/* Cuts the text to fit, and drops its last newline. */
bool read_text(int dir, const char *path, char *text, size_t size);
#define READ_TEXT(dir, path, array) read_text(dir, path, array, sizeof(array))
bool text_is(int dir, const char *path, const char *expected);
uint64_t read_number(int dir, const char *path, uint64_t otherwise);
/* The number that follows `label` in the text; 0 if it is not there. */
uint64_t number_after(const char *text, const char *label);

/* Writing truncates first, which empties a list in tracefs. */
bool write_text(int dir, const char *path, const char *text);
bool append_text(int dir, const char *path, const char *text);
bool file_exists(int dir, const char *path);

/* A line longer than the buffer comes in parts. */
struct lines {
	int fd;
	size_t start, end;
	char text[2 * PATH_MAX];
};

bool lines_open(struct lines *lines, int dir, const char *path);
/* Without its newline; NULL at the end, or if the file did not open. */
char *lines_next(struct lines *lines);
void lines_close(struct lines *lines);

/* Steps through the usual folders that lie in memory, from NULL to NULL. */
const char *next_memory_folder(const char *previous);

DIR *directory_open(int dir, const char *path);
/* Skips "." and "..". NULL at the end, or for a NULL directory. */
const char *directory_next(DIR *directory);
void directory_close(DIR **directory);

/* Makes room for one more item in a malloc'd array of `count`. */
bool grow_array(void *items_pointer, size_t count, size_t each);
#define GROW(items, count) grow_array(&(items), count, sizeof(__typeof__(*(items))))

/* A malloc'd list, ending in NULL, of the words in `text`, each of which ends in NUL. */
char **split_words(struct bytes text);

/* For a child process: closes the descriptors from `first` on, but for the two that are named. */
void close_all_except(int first, int keep, int keep_too);

/* Events need a descriptor for each CPU and thread. A command gets the first limit back. */
void descriptor_limit_raise(void);
void descriptor_limit_restore(void);

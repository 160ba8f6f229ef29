/* Turns a function's name into the file and offset of a uprobe. */
#pragma once

#include "host/base/buffer.h"
#include "host/images/images.h"

/* How to look at a target's files. Paths are absolute. A failure sets error->code to the errno. */
struct target_files {
	/* Appends the whole file. */
	bool (*read)(void *context, const char *path, struct buffer *contents, struct error *error);
	/* Appends the directory's names, each ending in NUL. */
	bool (*list)(void *context, const char *path, struct buffer *names, struct error *error);
	/* Appends the path with its links resolved. Fails for anything but an ELF file. */
	bool (*identify)(void *context, const char *path, tw_FileIdentity *identity,
			 struct buffer *real_path, struct error *error);
	void *context;
};

struct probe_request {
	const tw_Target *target;
	const struct target_files *files;
	const struct image_options *images;
	/* A path, a library ("libc", "libz.so.1") or a program in the usual directories. */
	const char *object;
	/* NAME, NAME+OFFSET or a file offset (0x...), unquoted. C++ names may be demangled. */
	const char *symbol;
	/* The traced command or /proc/PID/exe, whose loader picks the library. May be NULL. */
	const char *program;
};

struct probe_site {
	char *path; /* on the target; the caller frees it */
	uint64_t offset;
};

/* Where to put a uprobe. Changes nothing on the target, and refuses what the kernel would break. */
bool probe_resolve(const struct probe_request *request, struct probe_site *site,
		   struct error *error);

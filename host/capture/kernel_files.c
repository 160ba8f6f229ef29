#include "host/capture/kernel_files.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <xxhash.h>

#include "host/base/directories.h"
#include "host/base/output.h"
#include "host/base/text.h"
#include "host/base/whole_file.h"
#include "host/capture/query.h"

enum {
	PART_SIZE = 1 << 20
};

static void record_file(struct session *session, tw_KernelFile_Kind kind, struct bytes contents)
{
	for (struct cursor rest = cursor_over(contents, false); cursor_left(&rest);) {
		struct bytes part = cursor_bytes(&rest, MIN(cursor_left(&rest), PART_SIZE));

		session_record(session,
			       MESSAGE(kernel_file, .kind = kind, .more = cursor_left(&rest) > 0),
			       part);
	}
}

/* One file for each target and kind, which starts with a stamp of the state that it shows. */
static char *cache_path(const struct session *session, const char *kind)
{
	AUTO_FREE char *directory = user_cache_directory();

	if (!directory || !session->target.boot_id.size)
		return NULL;
	return format_text("%s/kernels/%016" PRIx64 ".%s", directory, session->target.origin, kind);
}

static bool record_from_cache(struct session *session, tw_KernelFile_Kind kind, const char *path,
			      uint64_t stamp)
{
	AUTO(buffer_free) struct buffer cached = {0};
	struct error unused;

	if (!path || !read_whole_file(path, &cached, &unused))
		return false;
	struct cursor contents = cursor_over(buffer_bytes(&cached), LITTLE_ENDIAN_ORDER);

	if (cursor_u64(&contents) != stamp)
		return false;
	record_file(session, kind, cursor_bytes(&contents, cursor_left(&contents)));
	return true;
}

/* A cache that cannot be written only costs time. */
static void store_in_cache(const char *path, uint64_t stamp, struct bytes contents)
{
	struct error unused;

	if (!path || !make_parent_directories(path, &unused))
		return;
	AUTO_FREE char *partial = format_text("%s.XXXXXX", path);
	struct output output = {.path = partial, .fd = mkostemp(partial, O_CLOEXEC)};

	if (output.fd < 0)
		return;
	buffer_add_uint(&output.buffer, stamp, sizeof(stamp), LITTLE_ENDIAN_ORDER);
	output_flush(&output);
	output_write(&output, contents);
	if (!output_close(&output, &unused) || rename(partial, path) != 0)
		unlink(partial);
}

static uint64_t boot_stamp(const struct session *session)
{
	return XXH3_64bits_withSeed(session->target.boot_id.bytes, session->target.boot_id.size,
				    session->hello.uid);
}

/* Each module's name, size and address, but not how often it is in use. 0 if not known. */
static uint64_t symbols_stamp(struct session *session)
{
	AUTO(buffer_free) struct buffer modules = {0};
	uint64_t stamp = boot_stamp(session);
	struct error cause;

	if (!session_read(session, tw_Query_Root_ROOT_FILES, "/proc/modules", &modules, &cause) &&
	    cause.code != ENOENT)
		return 0;
	for (char *rest = buffer_text(&modules); rest;) {
		char *line = strsep(&rest, "\n");

		for (unsigned field = 0; line; field++) {
			const char *word = strsep(&line, " ");

			if (field < 2 || starts_with(word, "0x"))
				stamp = XXH3_64bits_withSeed(word, strlen(word), stamp);
		}
	}
	return stamp;
}

/* BPF programs and trampolines come and go, and a stale name is worse than none. */
static void keep_lasting_symbols(struct bytes symbols, struct buffer *lasting)
{
	const char *line = (const char *)symbols.data, *end = line + symbols.size;

	while (line < end) {
		const char *newline = memchr(line, '\n', (size_t)(end - line));
		size_t length = (size_t)((newline ? newline + 1 : end) - line);
		const char *owner = memchr(line, '[', length);

		if (!owner || (!starts_with(owner, "[bpf]") && !starts_with(owner, "[__builtin__")))
			buffer_add(lasting, line, length);
		line += length;
	}
}

bool kernel_symbols_show_addresses(const char *symbols)
{
	const char *text = strstr(symbols, " T ");

	return text && text - symbols >= 8 && strncmp(text - 8, "00000000", 8) != 0;
}

static void warn_unless_lost(const struct session *session, const char *what,
			     const struct error *cause)
{
	if (!session->error.text[0])
		warn_user("%s: the recording lacks %s: %s", session->name, what, cause->text);
}

void kernel_files_add_symbols(struct session *session)
{
	AUTO(buffer_free) struct buffer symbols = {0}, lasting = {0};
	uint64_t stamp = symbols_stamp(session);
	AUTO_FREE char *path = stamp ? cache_path(session, "kallsyms") : NULL;
	struct error cause;

	session->symbols_stamp = stamp;
	if (record_from_cache(session, tw_KernelFile_Kind_KALLSYMS, path, stamp))
		return;
	if (!session_read(session, tw_Query_Root_ROOT_FILES, "/proc/kallsyms", &symbols, &cause)) {
		warn_unless_lost(session, "the kernel's symbols", &cause);
		return;
	}
	record_file(session, tw_KernelFile_Kind_KALLSYMS, buffer_bytes(&symbols));
	if (!kernel_symbols_show_addresses(buffer_text(&symbols)))
		return;
	keep_lasting_symbols(buffer_bytes(&symbols), &lasting);
	store_in_cache(path, stamp, buffer_bytes(&lasting));
}

bool kernel_files_are_stale(struct session *session)
{
	uint64_t stamp = symbols_stamp(session);

	return stamp && stamp != session->symbols_stamp;
}

void kernel_files_add_types(struct session *session)
{
	AUTO(buffer_free) struct buffer types = {0};
	AUTO_FREE char *path = cache_path(session, "btf");
	struct error cause;

	if (record_from_cache(session, tw_KernelFile_Kind_BTF, path, boot_stamp(session)))
		return;
	if (!session_read(session, tw_Query_Root_ROOT_FILES, "/sys/kernel/btf/vmlinux", &types,
			  &cause)) {
		if (cause.code != ENOENT)
			warn_unless_lost(session, "the names of the kernel's enums", &cause);
		return;
	}
	record_file(session, tw_KernelFile_Kind_BTF, buffer_bytes(&types));
	store_in_cache(path, boot_stamp(session), buffer_bytes(&types));
}

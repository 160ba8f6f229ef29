#include "agent/target/jit.h"

#include <signal.h>
#include <sys/stat.h>
#include <xxhash.h>

#include "agent/system/files.h"
#include "agent/system/glob.h"
#include "agent/target/jit_code.h"
#include "agent/target/kernel_files.h"
#include "agent/target/processes.h"
#include "config.h"

enum {
	PROCESSES_MAX = 1024,
	SPANS_MAX = 1024,
	PART_SIZE = 16 << 10,
	TAIL_SIZE = 64,
	CALLS_BETWEEN_CHECKS = 32 /* of whether a process still lives */
};

/* A process with code that belongs to no file. */
struct jit_process {
	uint32_t pid, inner_pid;
	uid_t owner;
	int tmp; /* its own /tmp, which outlasts it */
	/* Its map, as last seen. */
	ino_t inode;
	off_t size;
	struct timespec changed;
	off_t sent;	    /* the end of the last whole line */
	uint32_t tail_hash; /* of the bytes before that */
	int dump;	    /* -1 until it maps one */
	off_t dump_sent;
	struct span {
		uint64_t start, end;
	} * spans; /* where that code lies */
	size_t span_count;
};

static struct {
	struct jit_process *items;
	size_t count;
	unsigned calls;
} jits;

static uint32_t hash_before(int fd, off_t end)
{
	char tail[TAIL_SIZE];
	off_t start = MAX(end - TAIL_SIZE, 0);
	ssize_t size = pread(fd, tail, (size_t)(end - start), start);

	return XXH32(tail, (size_t)MAX(size, 0), 0);
}

/* An unfinished last line is sent too, since it may stay so, and again when it has grown. */
static void send_lines(struct jit_process *jit, int fd)
{
	const tw_KernelFile about = {.kind = tw_KernelFile_Kind_JIT_MAP, .pid = jit->pid};
	uint8_t part[PART_SIZE];
	ssize_t size = PART_SIZE;

	while (size == PART_SIZE && jit->sent < jit->size &&
	       (size = pread(fd, part, sizeof(part), jit->sent)) > 0) {
		const uint8_t *newline = memrchr(part, '\n', (size_t)size);
		ssize_t lines = newline ? newline + 1 - part : size == PART_SIZE ? size : 0;

		kernel_file_send_bytes(
			&about, (struct bytes){part, (size_t)(size == PART_SIZE ? lines : size)});
		jit->sent += lines;
	}
	jit->tail_hash = hash_before(fd, jit->sent);
}

/* Anyone can put a file in /tmp; only the process's own user speaks for it. */
static int open_own_file(const struct jit_process *jit, int dir, const char *path,
			 struct stat *status)
{
	/* Merely opening a device can have effects. */
	if (fstatat(dir, path, status, AT_SYMLINK_NOFOLLOW) != 0 || !S_ISREG(status->st_mode))
		return -1;
	AUTO_CLOSE int fd = openat(dir, path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);

	if (fd < 0 || fstat(fd, status) != 0 || !S_ISREG(status->st_mode) ||
	    status->st_uid != jit->owner)
		return -1;
	return take_fd(&fd);
}

static void send_map(struct jit_process *jit)
{
	const char *name = FORMAT("perf-%u.map", jit->inner_pid);
	struct stat status;

	if (fstatat(jit->tmp, name, &status, AT_SYMLINK_NOFOLLOW) != 0 ||
	    (status.st_ino == jit->inode && status.st_size == jit->size &&
	     status.st_mtim.tv_sec == jit->changed.tv_sec &&
	     status.st_mtim.tv_nsec == jit->changed.tv_nsec))
		return;
	AUTO_CLOSE int fd = open_own_file(jit, jit->tmp, name, &status);

	if (fd < 0)
		return;
	/* Most runtimes append, but some write the whole file anew. */
	if (status.st_ino != jit->inode || status.st_size <= jit->size ||
	    hash_before(fd, jit->sent) != jit->tail_hash)
		jit->sent = 0;
	jit->inode = status.st_ino;
	jit->size = status.st_size;
	jit->changed = status.st_mtim;
	send_lines(jit, fd);
}

/* The two clocks drift apart, so each part says how they stand. */
static void send_dump(struct jit_process *jit)
{
	uint8_t part[PART_SIZE];
	struct stat status;
	ssize_t size;

	if (!CONFIG_JIT_CODE || jit->dump < 0 || fstat(jit->dump, &status) != 0)
		return;
	while (jit->dump_sent < status.st_size &&
	       (size = pread(jit->dump, part, sizeof(part), jit->dump_sent)) > 0) {
		tw_KernelFile about = {.kind = tw_KernelFile_Kind_JIT_DUMP,
				       .pid = jit->pid,
				       .offset = (uint64_t)jit->dump_sent,
				       .time = clock_now()};

		about.clock_offset = (int64_t)(about.time - clock_read(CLOCK_MONOTONIC));
		kernel_file_send_bytes(&about, (struct bytes){part, (size_t)size});
		jit->dump_sent += size;
	}
}

static struct jit_process *find_process(uint32_t pid)
{
	for (size_t i = 0; i < jits.count; i++) {
		if (jits.items[i].pid == pid)
			return &jits.items[i];
	}
	return NULL;
}

/* NULL if there is no room for it. Moves the others. */
static struct jit_process *follow_process(uint32_t pid)
{
	struct jit_process process = {.pid = pid, .inner_pid = pid, .dump = -1};
	struct jit_process *known = find_process(pid);
	char status[4096];

	if (known || jits.count == PROCESSES_MAX || !GROW(jits.items, jits.count))
		return known;
	bool running = READ_TEXT(AT_FDCWD, FORMAT("/proc/%u/status", pid), status);
	char *numbers = strstr(status, "\nNSpid:");

	process.owner = running ? (uid_t)number_after(status, "\nUid:") : geteuid();
	/* The map is named after the pid that the process sees, which is the last of these. */
	for (numbers = numbers ? numbers + strlen("\nNSpid:") : NULL; numbers && *numbers == '\t';)
		process.inner_pid = (uint32_t)strtoul(numbers, &numbers, 10);
	process.tmp = open(FORMAT("/proc/%u/root/tmp", process_live_thread(pid)),
			   O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (process.tmp < 0)
		process.tmp = open("/tmp", O_PATH | O_DIRECTORY | O_CLOEXEC);
	send_map(&process);
	jits.items[jits.count] = process;
	return &jits.items[jits.count++];
}

static void add_span(struct jit_process *jit, struct span added)
{
	for (size_t i = 0; i < jit->span_count; i++) {
		struct span *span = &jit->spans[i];

		if (added.start <= span->end && span->start <= added.end) {
			*span = (struct span){MIN(span->start, added.start),
					      MAX(span->end, added.end)};
			return;
		}
	}
	if (jit->span_count < SPANS_MAX && GROW(jit->spans, jit->span_count))
		jit->spans[jit->span_count++] = added;
}

/* A runtime maps its dump just to tell where that is. */
static void open_dump(struct jit_process *jit, const tw_Map *map, const char *path)
{
	char place[PATH_MAX + 32];
	struct stat status;

	/* A forked child also has its parent's. */
	if (!strstr(path, FORMAT("/jit-%u.dump", jit->inner_pid)))
		return;
	format_into(place, sizeof(place), "/proc/%u/root%s", jit->pid, path);
	AUTO_CLOSE int fd = open_own_file(jit, AT_FDCWD, place, &status);

	if (fd < 0)
		fd = open_own_file(jit, AT_FDCWD, path, &status);
	if (fd < 0 || (map->inode && status.st_ino != map->inode))
		return;
	close_at(&jit->dump);
	jit->dump = take_fd(&fd);
	jit->dump_sent = 0;
	send_dump(jit);
}

void jit_note_map(const tw_Map *map, const char *path)
{
	bool is_dump = CONFIG_JIT_CODE && glob_matches("/*jit-[0-9]*.dump", path);
	bool is_generated = starts_with(path, "//anon") || starts_with(path, "[anon") ||
			    starts_with(path, "/memfd:") || starts_with(path, "/dev/zero");
	struct jit_process *jit = is_dump || is_generated ? follow_process(map->pid) : NULL;

	if (jit && is_dump)
		open_dump(jit, map, path);
	else if (jit && CONFIG_JIT_CODE)
		add_span(jit, (struct span){map->start, map->end});
}

void jit_note_fork(uint32_t parent_pid, uint32_t pid)
{
	struct jit_process *child = find_process(parent_pid) ? follow_process(pid) : NULL;
	const struct jit_process *parent = find_process(parent_pid);

	for (size_t i = 0; CONFIG_JIT_CODE && child && child != parent && i < parent->span_count;
	     i++)
		add_span(child, parent->spans[i]);
}

void jit_note_sample(uint32_t pid, uint64_t address, uint64_t time)
{
	const struct jit_process *jit = find_process(pid);

	for (size_t i = 0; CONFIG_JIT_CODE && jit && i < jit->span_count; i++) {
		if (jit->spans[i].start <= address && address < jit->spans[i].end) {
			jit_code_send(pid, address, time, jits.calls);
			return;
		}
	}
}

static void drop_process(struct jit_process *jit)
{
	close_at(&jit->tmp);
	close_at(&jit->dump);
	free(jit->spans);
	*jit = jits.items[--jits.count];
}

void jit_send_maps(void)
{
	bool checks = ++jits.calls % CALLS_BETWEEN_CHECKS == 0;

	for (size_t i = jits.count; i-- > 0;) {
		struct jit_process *jit = &jits.items[i];
		/* Asked first, so that its last lines are read afterwards. */
		bool ended = checks && kill((pid_t)jit->pid, 0) != 0 && errno == ESRCH;

		send_map(jit);
		send_dump(jit);
		if (ended)
			drop_process(jit);
	}
}

void jit_forget(void)
{
	while (jits.count)
		drop_process(&jits.items[jits.count - 1]);
	free(TAKE(jits.items));
	if (CONFIG_JIT_CODE)
		jit_code_forget();
}

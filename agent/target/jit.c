#include "agent/target/jit.h"

#include <signal.h>
#include <sys/stat.h>
#include <xxhash.h>

#include "agent/system/files.h"
#include "agent/target/kernel_files.h"

enum {
	PROCESSES_MAX = 1024,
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

static void send_news(struct jit_process *jit)
{
	const char *name = FORMAT("perf-%u.map", jit->inner_pid);
	struct stat status;

	if (fstatat(jit->tmp, name, &status, AT_SYMLINK_NOFOLLOW) != 0 ||
	    (status.st_ino == jit->inode && status.st_size == jit->size &&
	     status.st_mtim.tv_sec == jit->changed.tv_sec &&
	     status.st_mtim.tv_nsec == jit->changed.tv_nsec))
		return;
	AUTO_CLOSE int fd = openat(jit->tmp, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);

	/* Anyone can put a file in /tmp; only the process's own user speaks for it. */
	if (fd < 0 || fstat(fd, &status) != 0 || !S_ISREG(status.st_mode) ||
	    status.st_uid != jit->owner)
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

void jit_note(uint32_t pid)
{
	struct jit_process process = {.pid = pid, .inner_pid = pid};
	char status[4096];

	for (size_t i = 0; i < jits.count; i++) {
		if (jits.items[i].pid == pid)
			return;
	}
	if (jits.count == PROCESSES_MAX || !GROW(jits.items, jits.count))
		return;
	bool running = READ_TEXT(AT_FDCWD, FORMAT("/proc/%u/status", pid), status);
	char *numbers = strstr(status, "\nNSpid:");

	process.owner = running ? (uid_t)number_after(status, "\nUid:") : geteuid();
	/* The map is named after the pid that the process sees, which is the last of these. */
	for (numbers = numbers ? numbers + strlen("\nNSpid:") : NULL; numbers && *numbers == '\t';)
		process.inner_pid = (uint32_t)strtoul(numbers, &numbers, 10);
	process.tmp = open(FORMAT("/proc/%u/root/tmp", pid), O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (process.tmp < 0)
		process.tmp = open("/tmp", O_PATH | O_DIRECTORY | O_CLOEXEC);
	send_news(&process);
	jits.items[jits.count++] = process;
}

void jit_send_maps(void)
{
	bool checks = ++jits.calls % CALLS_BETWEEN_CHECKS == 0;

	for (size_t i = jits.count; i-- > 0;) {
		struct jit_process *jit = &jits.items[i];
		/* Asked first, so that its last lines are read afterwards. */
		bool ended = checks && kill((pid_t)jit->pid, 0) != 0 && errno == ESRCH;

		send_news(jit);
		if (ended) {
			close_at(&jit->tmp);
			*jit = jits.items[--jits.count];
		}
	}
}

void jit_forget(void)
{
	while (jits.count)
		close_at(&jits.items[--jits.count].tmp);
	free(TAKE(jits.items));
}

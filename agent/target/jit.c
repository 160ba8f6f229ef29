#include "agent/target/jit.h"

#include <sys/stat.h>

#include "agent/system/files.h"
#include "agent/target/kernel_files.h"

enum {
	PROCESSES_MAX = 1024
};

/* A process with code that belongs to no file. */
struct jit_process {
	uint32_t pid, inner_pid;
	uid_t owner;
	int tmp; /* its own /tmp, which outlasts it */
};

static struct {
	struct jit_process *items;
	size_t count;
} jits;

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
	jits.items[jits.count++] = process;
}

void jit_send_maps(void)
{
	for (const struct jit_process *jit = jits.items; jit != jits.items + jits.count; jit++) {
		AUTO_CLOSE int fd = openat(jit->tmp, FORMAT("perf-%u.map", jit->inner_pid),
					   O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
		struct stat status;

		/* Anyone can put a file in /tmp; only the process's own user speaks for it. */
		if (fd >= 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode) &&
		    status.st_uid == jit->owner)
			kernel_file_send_fd(&(tw_KernelFile){.kind = tw_KernelFile_Kind_JIT_MAP,
							     .pid = jit->pid},
					    fd);
	}
}

void jit_forget(void)
{
	while (jits.count)
		close_at(&jits.items[--jits.count].tmp);
	free(TAKE(jits.items));
}

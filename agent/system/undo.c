#include "agent/system/undo.h"

#include <poll.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "agent/system/files.h"
#include "agent/system/guard.h"
#include "agent/system/tracefs.h"
#include "config.h"

#define LOG_PREFIX ".tracewire-undo-"

enum {
	LOG_MAX_SIZE = 1 << 20,
	BUSY_TRIES = 50
};

static struct {
	int fd;
	char path[64];
} own_log = {.fd = -1};

static bool create_log(const char *folder)
{
	/* An agent that starts just now may take the file, not yet locked, for an abandoned one. */
	for (struct stat status = {0}; !status.st_nlink;) {
		close_at(&own_log.fd);
		format_into(own_log.path, sizeof(own_log.path), "%s/" LOG_PREFIX "XXXXXX", folder);
		own_log.fd = mkostemp(own_log.path, O_CLOEXEC | O_APPEND);
		if (own_log.fd < 0)
			return false;
		if (flock(own_log.fd, LOCK_EX) != 0 || fstat(own_log.fd, &status) != 0) {
			unlink(own_log.path);
			close_at(&own_log.fd);
			return false;
		}
	}
	return true;
}

bool undo_note(enum undo_step step, const char *path, const char *text, tw_Failure *failure)
{
	errno = ENOENT;
	/* A log must not outlive a reboot, which undoes everything by itself. */
	for (const char *folder = NULL; own_log.fd < 0 && (folder = next_memory_folder(folder));) {
		if (create_log(folder) && CONFIG_GUARD)
			guard_post();
	}
	if (own_log.fd < 0 || dprintf(own_log.fd, "%c%s %s\n", step, path, text) < 0)
		return refuse(failure, tw_Failure_Kind_NO_UNDO_LOG, "/run");
	return true;
}

/* What to write to get this state back: "[local] global", or "7 (expanded: 1408)" before use. */
static const char *current_value(char *text)
{
	char *chosen = strchr(text, '['), *expanded = strstr(text, "expanded: ");
	char *value = chosen ? chosen + 1 : expanded ? expanded + strlen("expanded: ") : text;

	value[strcspn(value, "])\n")] = '\0';
	return value;
}

bool undo_set(int tracefs, const char *path, const char *value, tw_Failure *failure)
{
	char old[4096];

	if (!READ_TEXT(tracefs, path, old))
		return refuse(failure, tw_Failure_Kind_TRACEFS_FILE, path);
	return undo_note(UNDO_WRITE, path, current_value(old), failure) &&
	       (write_text(tracefs, path, value) ||
		refuse(failure, tw_Failure_Kind_TRACEFS_FILE, path));
}

static bool take_step(int tracefs, enum undo_step step, const char *path, const char *text)
{
	switch (step) {
	case UNDO_WRITE:
		return write_text(tracefs, path, text);
	case UNDO_APPEND:
		return append_text(tracefs, path, text);
	case UNDO_RAISE:
		return read_number(tracefs, path, 0) >= strtoull(text, NULL, 10) ||
		       write_text(tracefs, path, text);
	case UNDO_REMOVE_INSTANCE:
		/* The traced command may still hold the marker file; at least stop its tracing. */
		if (unlinkat(tracefs, path, AT_REMOVEDIR) == 0 || errno != EBUSY)
			return true;
		write_text(tracefs, FORMAT("%s/set_event", path), "");
		write_text(tracefs, FORMAT("%s/current_tracer", path), "nop");
		errno = EBUSY;
		return false;
	case UNDO_UNMOUNT:
		return tracefs_unmount();
	}
	return true;
}

/* False if the thing is still in use, and the step should be tried again later. */
static bool replay_line(int tracefs, const char *line)
{
	const char *text = strchr(line, ' ');

	if (!text)
		return true;
	const char *path = FORMAT("%.*s", (int)(text - line - 1), line + 1);

	if (tracefs < 0 && path[0] != '/')
		return false;
	for (int tries = 0; tries < BUSY_TRIES; tries++) {
		if (take_step(tracefs, (enum undo_step)line[0], path, text + 1) || errno != EBUSY)
			return true;
		/* Another agent's session holds the mount, and takes this step when it ends. */
		if (line[0] == UNDO_UNMOUNT)
			break;
		usleep(10000);
	}
	return false;
}

/* Removes the log, or leaves in it only the steps that could not be taken yet. */
static void replay(int fd, const char *path)
{
	AUTO_FREE char *log = calloc(1, LOG_MAX_SIZE);
	ssize_t size = log ? pread(fd, log, LOG_MAX_SIZE - 1, 0) : -1;
	AUTO_CLOSE int tracefs = size > 0 ? tracefs_open() : -1;
	bool finished = true;

	if (size < 0)
		return;
	for (char *end = strrchr(log, '\n'); end;) {
		*end = '\0';
		end = strrchr(log, '\n');
		char *line = end ? end + 1 : log;

		if (replay_line(tracefs, line))
			memset(line, 0, strlen(line));
		else
			finished = false;
	}
	if (finished || ftruncate(fd, 0) != 0) {
		unlink(path);
		return;
	}
	for (char *line = log; line < log + size; line += strlen(line) + 1) {
		if (line[0])
			dprintf(fd, "%s\n", line);
	}
}

void undo_session(void)
{
	if (own_log.fd >= 0)
		replay(own_log.fd, own_log.path);
	close_at(&own_log.fd);
	if (CONFIG_GUARD)
		guard_dismiss();
	undo_abandoned();
}

static void replay_if_abandoned(const char *path)
{
	AUTO_CLOSE int fd = open(path, O_RDWR | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	struct stat status;

	/* Anyone can write to some of the folders, so only our own user's logs count. */
	if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0 && fstat(fd, &status) == 0 &&
	    S_ISREG(status.st_mode) && status.st_uid == geteuid() && status.st_nlink == 1)
		replay(fd, path);
}

void undo_abandoned(void)
{
	for (const char *folder = NULL; (folder = next_memory_folder(folder));) {
		AUTO(directory_close) DIR *files = directory_open(AT_FDCWD, folder);

		for (const char *name; (name = directory_next(files));) {
			if (starts_with(name, LOG_PREFIX))
				replay_if_abandoned(FORMAT("%s/%s", folder, name));
		}
	}
}

void undo_after_kill(void)
{
	for (unsigned pause_ms = 10; pause_ms < 5000; pause_ms *= 4) {
		poll(NULL, 0, (int)pause_ms);
		undo_abandoned();
	}
}

#include "agent/command/login.h"

#include <sys/syscall.h>

#include "agent/system/files.h"
#include "agent/target/processes.h"

/* The C library's wrappers would bring its thread machinery with them. */
#ifdef SYS_setuid32
#define ID_CALL(name, ...) syscall(SYS_##name##32, __VA_ARGS__)
#else
#define ID_CALL(name, ...) syscall(SYS_##name, __VA_ARGS__)
#endif

enum {
	ENVIRONMENT_MAX_SIZE = 1 << 20
};

static struct {
	bool exists;
	uid_t user;
	gid_t group;
	struct ids groups;
	uint8_t *variables;
} login;

static bool read_identity(const char *path)
{
	AUTO(lines_close) struct lines status;

	lines_open(&status, AT_FDCWD, path);
	for (char *line; (line = lines_next(&status));) {
		if (starts_with(line, "Uid:"))
			login.user = (uid_t)number_after(line, ":");
		if (starts_with(line, "Gid:"))
			login.group = (gid_t)number_after(line, ":");
		if (!starts_with(line, "Groups:"))
			continue;
		while ((line = strpbrk(line, "0123456789")))
			ids_add(&login.groups, (int)strtoul(line, &line, 10));
		return true;
	}
	return false;
}

static bool read_environment(const char *path)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);

	login.variables = calloc(1, ENVIRONMENT_MAX_SIZE);
	ssize_t size =
		login.variables ? read_fully(fd, login.variables, ENVIRONMENT_MAX_SIZE - 1) : -1;

	if (size < 0)
		return false;
	environ = split_words((struct bytes){login.variables, (size_t)size});
	return environ;
}

bool login_adopt(const char *pid, struct error *error)
{
	login.exists = read_identity(FORMAT("/proc/%s/status", pid)) &&
		       read_environment(FORMAT("/proc/%s/environ", pid));
	return login.exists || fail_errno(error, "--login %s: cannot read /proc/%s", pid, pid);
}

bool login_share(int fd)
{
	return login.exists && fchownat(fd, "", login.user, login.group, AT_EMPTY_PATH) == 0;
}

bool login_become(void)
{
	return !login.exists ||
	       (ID_CALL(setgroups, login.groups.count, login.groups.items) == 0 &&
		ID_CALL(setgid, login.group) == 0 && ID_CALL(setuid, login.user) == 0);
}

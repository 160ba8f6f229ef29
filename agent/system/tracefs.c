#include "agent/system/tracefs.h"

#include <linux/magic.h>
#include <sys/file.h>
#include <sys/mount.h>
#include <sys/vfs.h>

#include "agent/system/files.h"

static const char *const places[] = {"/sys/kernel/tracing", "/sys/kernel/debug/tracing"};

const char *tracefs_path(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		struct statfs system;

		if (statfs(places[i], &system) == 0 && system.f_type == TRACEFS_MAGIC)
			return places[i];
	}
	return NULL;
}

/* Agents take turns to mount and unmount. Anyone could hold the lock, so the wait has an end. */
static int take_turn(void)
{
	int fd = open("/sys/kernel", O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	for (int tries = 0; fd >= 0 && tries < 200 && flock(fd, LOCK_EX | LOCK_NB) != 0; tries++)
		usleep(10000);
	return fd;
}

static int open_root(bool *mounted_it)
{
	const char *path = tracefs_path();

	*mounted_it = !path && mount("nodev", places[0], "tracefs",
				     MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL) == 0;
	if (*mounted_it)
		path = places[0];
	return path ? open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
}

int tracefs_open(void)
{
	AUTO_CLOSE __attribute__((unused)) int turn = take_turn();
	bool mounted_it;
	int root = open_root(&mounted_it);

	if (mounted_it)
		umount2(places[0], MNT_DETACH);
	return root;
}

int tracefs_hold(bool *mounted_it)
{
	AUTO_CLOSE __attribute__((unused)) int turn = take_turn();
	int root = open_root(mounted_it);

	if (root >= 0)
		flock(root, LOCK_SH | LOCK_NB);
	return root;
}

bool tracefs_unmount(void)
{
	AUTO_CLOSE __attribute__((unused)) int turn = take_turn();
	AUTO_CLOSE int root = open(places[0], O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (root >= 0 && flock(root, LOCK_EX | LOCK_NB) != 0) {
		errno = EBUSY;
		return false;
	}
	return umount2(places[0], MNT_DETACH) == 0;
}

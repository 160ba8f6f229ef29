#include "agent/system/tracefs.h"

#include <linux/magic.h>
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

int tracefs_mount(void)
{
	return mount("nodev", places[0], "tracefs", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL);
}

int tracefs_unmount(void)
{
	return umount2(places[0], MNT_DETACH);
}

int tracefs_open(void)
{
	const char *mounted = tracefs_path();

	if (!mounted && tracefs_mount() != 0)
		return -1;
	int root = open(mounted ? mounted : places[0], O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (!mounted)
		tracefs_unmount();
	return root;
}

#pragma once

/* Where tracefs is mounted, or NULL. */
const char *tracefs_path(void);
/* Opens its root. If it is not mounted, this reaches it without leaving a mount behind. */
int tracefs_open(void);
/* Each is 0, or -1 with errno. The unmount is lazy, so descriptors stay usable. */
int tracefs_mount(void);
int tracefs_unmount(void);

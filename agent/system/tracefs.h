#pragma once

/* Finds tracefs, and mounts it for as long as any agent needs it. */

#include <stdbool.h>

/* Where tracefs is mounted, or NULL. */
const char *tracefs_path(void);
/* Opens its root. If it is not mounted, this reaches it without leaving a mount behind. */
int tracefs_open(void);
/* Opens its root, mounting it if need be. No agent unmounts it while the descriptor is open. */
int tracefs_hold(bool *mounted_it);
/* Fails with EBUSY while a session holds it. Other descriptors stay usable. */
bool tracefs_unmount(void);

#pragma once

#include "common/error.h"

/* $XDG_CACHE_HOME/tracewire, or NULL if the user has no home. The caller frees it. */
char *user_cache_directory(void);
/* Creates, private to the user, each missing directory above the path's last name. */
bool make_parent_directories(const char *path, struct error *error);

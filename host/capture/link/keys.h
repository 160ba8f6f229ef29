/* Finds the key that the host shares with an agent. */
#pragma once

#include "common/key.h"

/* In `key_file` unless that is NULL, else in the environment, else at the default path. */
bool key_find(struct key *key, const char *key_file, struct error *error);
/* Takes the key out of the environment. Call it before any process is started. */
void key_hide_from_children(void);
/* Where the user's own key is kept. The caller frees it. */
char *default_key_path(struct error *error);

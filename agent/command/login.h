#pragma once

/* The user who started the agent through sudo, and as whom traced commands run. */

#include "common/error.h"

/* Takes the identity and the environment of that user's process. */
bool login_adopt(const char *pid, struct error *error);
/* Lets the login open this descriptor again through /proc. False if there is no login. */
bool login_share(int fd);
/* For the command's process. Does nothing if there is no login. */
bool login_become(void);

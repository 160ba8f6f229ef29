/* Links to hosts over TCP or vsock, by listening or by dialling out. */
#pragma once

#include "common/error.h"

/* From then on, hosts.h serves the links that come of it. */
bool sockets_open(const char *url, bool listening, const char *key_file, struct error *error);

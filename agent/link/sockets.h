#pragma once

#include "common/link.h"

/* Where connections come from: a listening socket, or dialling out. */
bool sockets_open(const char *url, bool listening, const char *key_file, struct error *error);
/* To poll; -1 when dialling. */
int sockets_listener(void);
/* A new connection, if there is one. It dials only while there is no other, once a second. */
bool sockets_next(bool connected, struct link *link);

/* Puts a socket's address into words. */
#pragma once

#include "host/base/buffer.h"

/*
 * Adds "127.0.0.1:80", "[::1]:80", a path, "@" and an abstract name, or nothing, and returns the
 * family. The text is the target's, not yet made printable.
 */
unsigned socket_address_describe(struct buffer *out, struct bytes address, bool big_endian);
